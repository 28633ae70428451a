package model

import "strconv"

// Plural words a count: "no kernel", "1 kernel", "2 kernels".
func Plural(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun
	case 1:
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
