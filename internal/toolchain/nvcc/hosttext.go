package nvcc

import (
	"bytes"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// hostText hashes what the host compiler takes from files that nvcc's front ends generated. Those are not
// free-form C++: no comment or literal spans lines, and each directive starts its line.
type hostText struct {
	code  digest.Stream // each line that is not skipped, and the file that it counts as part of
	lines digest.Stream // the numbers of those lines
}

// add takes in one file. It leaves out device code, which cudafe++ puts under #if 0.
func (h *hostText) add(text []byte) {
	next, skipped := 1, 0
	for line := range bytes.Lines(text) {
		number, directive := next, bytes.HasPrefix(line, []byte("#"))
		next++
		var marker cpp.Marker
		isMarker := false
		if directive {
			marker, isMarker = cpp.ParseMarker(string(line))
		}
		switch {
		case skipped == 1 && bytes.HasPrefix(line, []byte("#el")): // The rest may count, so all of it does.
			skipped = 0
			h.code.Bytes(line)
		case skipped > 0:
			if directive && bytes.HasPrefix(line, []byte("#if")) {
				skipped++
			} else if directive && bytes.HasPrefix(line, []byte("#endif")) {
				skipped--
			}
		case string(line) == "#if 0\n":
			skipped = 1
		case string(line) == "\n":
		case isMarker:
			next = marker.Line
			if strings.HasSuffix(marker.Quoted+marker.Flags, `.cudafe1.stub.c"`) { // It spells the temporary folder.
				h.code.Text("# stub")
			} else if marker.Quoted != "" {
				h.code.Text("# " + marker.Quoted + marker.Flags)
			}
		default:
			h.code.Bytes(line)
			// These follow skipped code with no marker, and no message names their line.
			if !bytes.HasPrefix(line, []byte("#pragma GCC diagnostic p")) && string(line) != `#pragma GCC diagnostic ignored "-Wunused-parameter"`+"\n" {
				h.lines.Int(number)
			}
		}
	}
	h.code.Bytes(nil)
}

// steadyStub renames the parameter of the stub's callback. cicc numbers it after the temporaries of all device code.
func steadyStub(stub []byte) []byte {
	var out []byte
	for line := range bytes.Lines(stub) {
		if rest, ok := bytes.CutPrefix(line, []byte("static void __nv_cudaEntityRegisterCallback(")); ok {
			parameter, _, _ := bytes.Cut(rest, []byte(")"))
			if _, number, named := bytes.Cut(parameter, []byte("**__T")); named {
				for _, closer := range []string{")", ","} {
					line = bytes.ReplaceAll(line, slices.Concat([]byte("__T"), number, []byte(closer)), []byte("__T0"+closer))
				}
			}
		}
		out = append(out, line...)
	}
	return out
}
