package trace

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

const sample = `# 0 "k.cu"
#include "a b.h"
# 1 "./caf\303\251/a b.h" 1
#include_next <s.h>
# 1 "/usr/include/s.h" 1 3 4
#define N 2
#pragma unroll N
# 2 "./caf\303\251/a b.h" 2
const char *text = R"(
#include "not.h"
)";
# 2 "k.cu" 2
`

func TestATraceNamesWhatWasOpened(t *testing.T) {
	trace := Read([]byte(sample), nil)
	if want := []Entered{{"./café/a b.h", false}, {"/usr/include/s.h", true}}; !slices.Equal(trace.Entered, want) {
		t.Errorf("got %v", trace.Entered)
	}
	if plain := plainOf(t, trace); bytes.Count(plain, []byte("#include")) != 1 || !bytes.Contains(plain, []byte("not.h")) {
		t.Errorf("the plain text is:\n%s", plain)
	}
}

// A trace is what kdev reads in place of a depfile. A killed preprocessor can cut it anywhere.
func plainOf(t *testing.T, trace *Trace) []byte {
	var plain bytes.Buffer
	if err := trace.WritePlain(&plain); err != nil {
		t.Fatal(err)
	}
	return plain.Bytes()
}

func FuzzFollowingEqualsReading(f *testing.F) {
	for _, middle := range []string{"", "R\"(\n# 1 \"x\"\n)\"", "/*\n# 1 \"x\"\n*/", "#\\\n# 1 \"x\"", "a\n\n# pragma\nb"} {
		f.Add([]byte(sample+middle+"\n# 9 \"k.cu\"\nint z;"), uint8(4))
	}
	f.Fuzz(func(t *testing.T, text []byte, piece uint8) {
		follower := Follow(nil)
		for end := range text {
			if end%(int(piece)+1) == 0 || text[end-1] == ' ' {
				follower.Grown(text[:end:end])
			}
		}
		if got, want := follower.Finish(text), Read(text, nil); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func FuzzTrace(f *testing.F) {
	f.Add([]byte(sample), "#include \"...\" search starts here:\n a\n#include <...> search starts here:\n b\nEnd of search list.\n")
	f.Add([]byte("# 1 \"k.cu\"\nasm(\".incbin \\\"a\\\"\"); \"12:00:00\" <: : \n#include <"), "ignoring duplicate directory \"a\"")
	job := &toolchain.Job{Command: toolchain.Command{Dir: f.TempDir()}}
	f.Fuzz(func(t *testing.T, text []byte, search string) {
		trace, pre := Read(text, []string{"/root"}), &toolchain.Preprocessed{}
		trace.Retrace(pre, job, ParseChain(search), nil)
		if plain := plainOf(t, trace); len(plain) > len(text) || bytes.Count(plain, []byte("\n")) != bytes.Count(text, []byte("\n")) {
			t.Errorf("the plain text has other lines: %q", plain)
		}
		if len(trace.clocks) == 0 { // Or Key would read whatever files the text names.
			trace.Key(pre, Use{})
		}
	})
}
