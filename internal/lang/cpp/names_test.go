package cpp

import (
	"strings"
	"testing"
)

func TestNamesThatCouldBeVariables(t *testing.T) {
	if got, want := strings.Join(Words([]byte(`exec cc $a ${B_1:-x} "$@"`)), " "), "$B_1 $a B_1 a cc exec x"; got != want {
		t.Errorf("a script: got %q, want %q", got, want)
	}
	data := "CPATH\x00ask the SERVER\x00set MY_FLAGS\x00lower_case\x00NOT ENDED"
	if got, want := strings.Join(CapitalStrings([]byte(data)), " "), "CPATH MY_FLAGS"; got != want {
		t.Errorf("a program: got %q, want %q", got, want)
	}
}
