package glsl

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// spell writes a path as the compiler does in a depfile. glslc escapes nothing.
func (s *session) spell(path string) string {
	if s.options.compiler == glslc {
		return path
	}
	return strings.NewReplacer(" ", `\ `, ":", `\:`, "#", `\#`, "[", `\[`, "]", `\]`, `\`, `\\`, "$", "$$").Replace(path)
}

// depfile is what the compiler would write, but that glslc lists headers in no set order.
func (s *session) depfile() []byte {
	text := s.spell(s.job.DepTarget()) + ": " + s.spell(s.entered[0])
	for _, header := range lists.Distinct(s.entered[1:]) {
		text += " " + s.spell(header)
	}
	return []byte(text + "\n")
}

// foresaw reports whether the reader entered every file in the compiler's depfile.
func (s *session) foresaw(depfile string) bool {
	rest, ok := strings.CutPrefix(strings.TrimSuffix(depfile, "\n"), s.spell(s.build.Output)+":")
	// Longest first, as one name can start with another and a space.
	var names []string
	for _, name := range s.entered {
		names = append(names, " "+s.spell(name))
	}
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) })
	for ok && rest != "" {
		i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(rest+" ", name+" ") })
		if ok = i >= 0; ok {
			rest = rest[len(names[i]):]
		}
	}
	return ok
}
