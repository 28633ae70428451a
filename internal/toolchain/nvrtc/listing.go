package nvrtc

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/trace"
)

// In a raw listing, the first letter of a line says what the rest is: N a line of source, S one
// that was skipped, X the last one after macro expansion, E or C an error, and L a change of file,
// as `L LINE "NAME" 1` on entry and with 2 on return.
const (
	builtinHeader = "__nv_nvrtc_builtin_header.h" // NVRTC includes these two by itself, first and last
	nameMap       = "__nv_name_map"
)

// isComplete reports whether the front end got to the end, and found every header.
func isComplete(listing []byte) bool {
	for line := range bytes.Lines(listing) {
		if line[0] == 'C' || line[0] == 'E' && bytes.Contains(line, []byte(" open source file")) {
			return false
		}
	}
	return bytes.Contains(listing, []byte(`L 1 "`+nameMap))
}

// fileSet holds the names of the files that a listing enters.
type fileSet map[string]bool

func filesOf(listing []byte) fileSet {
	files := fileSet{}
	for line := range bytes.Lines(listing) {
		if m := markerOf(line); m.Enters() {
			files[m.Quoted] = true
		}
	}
	return files
}

func (s fileSet) covers(other fileSet) bool {
	for name := range other {
		if !s[name] {
			return false
		}
	}
	return true
}

// observe adds a listing to pre. It takes each of the source's includes as a pass of its own,
// so that the key is the same whether or not the first few came from a precompiled header.
func observe(pre *toolchain.Preprocessed, u unit, roots []string, listing []byte) {
	observeIncludes(pre, u, roots, listing)()
}

// observeIncludes stops after the last of the source's includes, and returns what adds the rest.
func observeIncludes(pre *toolchain.Preprocessed, u unit, roots []string, listing []byte) (finish func()) {
	var chain trace.Chain
	for _, folder := range u.Search.Angle {
		if !slices.Contains(chain.Folders, folder.Path) {
			chain.Folders = append(chain.Folders, folder.Path)
		}
	}
	use := trace.Use{Rereads: true, Debug: slices.ContainsFunc(slices.Concat(u.options, u.Env), asksForLines)}
	var t translator
	finish = func() {
		pass := trace.Read(slices.Concat([]byte("# 1 "+strconv.Quote(u.name)+" 3\n"), t.take()), roots)
		pass.Retrace(pre, u.Job, chain, u.Search.Forced)
		pass.Key(pre, use)
	}
	depth, hidden := 0, false
	for line := range bytes.Lines(listing) {
		switch m := markerOf(line); {
		case m.Enters():
			depth++
			if name := m.File(); name == builtinHeader || name == nameMap {
				hidden = true
			} else if !hidden {
				t.mark(m.Quoted, 1)
			}
		case m.Leaves() && hidden:
			depth--
			hidden = depth > 0
		case m.Leaves():
			t.mark(m.Quoted, 2)
			depth--
			if depth == 0 {
				finish()
			}
		case !hidden:
			t.add(line)
		}
	}
	return finish
}

func asksForLines(option string) bool {
	return slices.ContainsFunc([]string{"-G", "-lineinfo", "-line-info", "-device-debug"}, func(flag string) bool {
		return strings.Contains(option, flag)
	})
}

// markerOf reads an L line, which is a line marker but for its first letter. Any other line gives the zero marker.
func markerOf(line []byte) (m cpp.Marker) {
	if line[0] == 'L' {
		m, _ = cpp.ParseMarker("#" + string(line[1:]))
	}
	return m
}
