//go:build !static

package dynlib

import "testing"

func TestAMissingFunctionIsAnError(t *testing.T) {
	lib, err := Open("libc.so.6")
	if err != nil {
		t.Fatal(err)
	}
	var length, missing func(string) int
	if Bind(lib, &length, "strlen"); lib.Err() != nil || length("four") != 4 {
		t.Fatalf("strlen is not bound: %v", lib.Err())
	}
	Bind(lib, &missing, "strlen_v2")
	if err := lib.Err(); missing != nil || err == nil || err.Error() != "libc.so.6 is too old to have strlen_v2" {
		t.Errorf("got %v", err)
	}
}
