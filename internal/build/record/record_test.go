package record

import (
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

func FuzzFactsSurviveStorage(f *testing.F) {
	f.Add("/work/a/inc/c.h", "/work/ab", int64(7))
	f.Add("/tmp/jit/\"tab\tline\ncaf\xe9", "", int64(-1))
	f.Fuzz(func(t *testing.T, path, value string, number int64) {
		places := PathMap{Root: "/work/a", Temp: "/tmp/jit"}
		_, _ = Decode([]byte(header+path), places)
		facts := []Fact{{Kind: Source, Path: path, Value: value, Sum: digest.OfFields(path), Stamp: Stamp{1, number, number, number}}}
		if got, err := Decode(Encode(facts, places), places); !slices.Equal(got, facts) && !strings.Contains(path+value, rootMark[:1]) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestOnlyWholePathsMoveWithTheRoot(t *testing.T) {
	for text, want := range map[string]string{
		"-I/work/a/inc":              "-I/moved/inc",
		`-DROOT="/work/a"`:           `-DROOT="/moved"`,
		"/work/a/k.cu(3): /work/a/b": "/moved/k.cu(3): /moved/b",
		"/work/ab /old/work/a":       "/work/ab /old/work/a",
	} {
		if got := (PathMap{Root: "/moved"}).Expand(PathMap{Root: "/work/a"}.Normalize(text)); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}
