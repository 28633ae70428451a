package python

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

func TestImports(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffimport a, b.c as d\r\n":               "1<a 1<b 1<b/c",
		"x = 1\n  from a import (b, # c\n d as e)\n": "2<a 2<a/b 2<a/d",
		"from . import a\nfrom ..b import *\n":       `1"a 2"../b`,
		"import a, \\\n b # import c\n# import d\n":  "1<a 1<b",
		"important = 1\nprint('from a import b')\n":  "",
	} {
		var got []string
		for _, include := range Imports([]byte(text)) {
			if !strings.HasSuffix(include.Name, "/__init__.py") {
				got = append(got, fmt.Sprint(include.Line, map[cpp.Form]string{cpp.Angled: "<", cpp.Quoted: `"`}[include.Form], strings.TrimSuffix(include.Name, ".py")))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q imports %s, want %s", text, got, want)
		}
	}
}
