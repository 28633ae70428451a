package glsl

import (
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// include follows an #include. Neither compiler expands macros in one.
func (r *reader) include(operand []cpp.Token) error {
	var text strings.Builder
	for i, token := range operand {
		if i > 0 && token.SpaceBefore {
			return errUnclear
		}
		text.Write(token.Raw)
	}
	spelled := text.String()
	angled := strings.HasPrefix(spelled, "<") && strings.HasSuffix(spelled, ">")
	if !angled && (len(operand) > 1 || operand[0].Kind != cpp.String || spelled[0] != '"') {
		return errUnclear
	}
	name := spelled[1 : len(spelled)-1]
	if name == "" || strings.ContainsAny(name, `\">`) || r.compiler == glslang && name[0] == '/' {
		return errUnclear // Releases differ on these.
	}
	for _, candidate := range r.candidates(name, angled) {
		switch info, err := os.Stat(r.cmd.Abs(candidate)); {
		case err != nil:
			r.pre.Absent = append(r.pre.Absent, r.cmd.Abs(candidate))
		case !info.Mode().IsRegular():
			return errUnclear
		default:
			r.tokens.Int(fileStarts)
			return r.file(candidate)
		}
	}
	return nil // The compiler will say so, if the line is active.
}

// candidates lists where the compiler looks for a header, in order and as it spells the paths.
func (r *reader) candidates(name string, angled bool) (paths []string) {
	if r.compiler == glslc {
		folders := r.folders
		if !angled {
			includer := r.stack[len(r.stack)-1]
			folders = append([]string{includer[:strings.LastIndexByte(includer, '/')+1]}, folders...)
		}
		for _, folder := range folders {
			if folder != "" && !strings.HasSuffix(folder, "/") {
				folder += "/"
			}
			paths = append(paths, folder+name)
		}
		return paths
	}
	// glslang looks beside every open file, innermost first.
	for _, includer := range slices.Backward(r.stack) {
		if slash := strings.LastIndexByte(includer, '/'); !angled && slash >= 0 {
			paths = append(paths, includer[:slash+1]+name)
		} else if !angled {
			paths = append(paths, "./"+name)
		}
	}
	for _, folder := range r.folders {
		paths = append(paths, folder+"/"+name)
	}
	return paths
}
