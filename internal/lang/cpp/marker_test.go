package cpp

import (
	"fmt"
	"testing"
)

func TestMarkers(t *testing.T) {
	for line, want := range map[string]string{
		`# 12 "k.cu"`:                     `12 "k.cu" false false false`,
		"# 1 \"/usr/a 1.h\" 1 3 4\r\n":    `1 "/usr/a 1.h" true false true`,
		`# 3 "caf\303\251 \"3\"\\.h" 2`:   `3 "café \"3\"\\.h" false true false`,
		"# 3 \"latin\xe9\\\\1.h\" 2\n":    `3 "latin\xe9\\1.h" false true false`,
		"# 7\n":                           `7 "" false false false`,
		`# pragma message "not a marker"`: "",
		`#line 3 "k.cu"`:                  "",
		"# ":                              "",
	} {
		got := ""
		if m, ok := ParseMarker(line); ok {
			got = fmt.Sprintf("%d %q %t %t %t", m.Line, m.File(), m.Enters(), m.Leaves(), m.System())
		}
		if got != want {
			t.Errorf("%q gave %s, want %s", line, got, want)
		}
	}
}
