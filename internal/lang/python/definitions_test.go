package python

import (
	"fmt"
	"testing"
)

func TestADefinitionEndsWithItsIndentation(t *testing.T) {
	if got := fmt.Sprint(Definitions([]byte("@triton.jit\ndef k(\n    x,\n):\n    pass\n\n# c\nk(1)"))["k"]); got != "[{2 5}]" {
		t.Errorf("got %s", got)
	}
}
