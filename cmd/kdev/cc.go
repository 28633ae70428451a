package main

// launch runs a compiler if that is what args ask for.
func launch([]string) (status int, handled bool) { return 0, false }
