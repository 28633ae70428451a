package cpp

import (
	"strings"
	"testing"
)

// Each step is a directive, its condition, and whether the lines after it are read: 0, ? or 1.
func TestConditionals(t *testing.T) {
	for _, steps := range []string{
		"if:0:0 elif:1:1 else::0 endif::1",
		"if:?:? elif:1:? else::0 endif::1",
		"if:0:0 if:1:0 else::0 endif::0 else::1",
		"ifdef:?:? if:0:0 else::? endif::? elifndef:0:0",
		"endif::1 else::1 define::1",
	} {
		var c Conditionals
		for step := range strings.FieldsSeq(steps) {
			parts := strings.Split(step, ":")
			c.Step(parts[0], func() Truth { return Truth(strings.Index("0?1", parts[1])) })
			if got := string("0?1"[c.Active()]); got != parts[2] {
				t.Errorf("%s: at %s, got %s", steps, step, got)
			}
		}
	}
}
