package slice

import (
	"fmt"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// Instance is an entry point as a demangler spells it: "void scale<float, 4>(float*)", or "scale" for extern "C".
type Instance string

// split returns the name with its template arguments, and the parameters with their parentheses.
func (in Instance) split() (name, parameters string) {
	text := strings.NewReplacer("(anonymous namespace)::", "", "[abi:cxx11]", "").Replace(strings.TrimPrefix(string(in), "void "))
	if t := newReader(text, place{}).all(); t.is(len(t)-1, ")") {
		at := t[max(t.opener(len(t)-1), 0)].at
		return text[:at], text[at:]
	}
	return text, ""
}

// plainName is the name without scope or template arguments.
func (in Instance) plainName() string {
	name, _ := in.split()
	name, _, _ = strings.Cut(name, "<")
	return name[strings.LastIndexByte(name, ':')+1:]
}

// addresses is code that takes the address of each instance, which makes the compiler emit it.
func (u *Unit) addresses(instances []Instance) string {
	var code strings.Builder
	for i, in := range instances {
		name, parameters := in.split()
		definitions := 0
		for d := range u.named(in.plainName()) {
			if d.kind == function && d.body > 0 && !d.has(isSpecialization) {
				definitions++
			}
		}
		cast := ""
		if definitions > 1 && parameters != "" {
			cast = "(void (*)" + parameters + ")"
		}
		fmt.Fprintf(&code, "void *kdev_slice_%d = (void *)%s&%s;\n", i, cast, name)
	}
	return code.String()
}

// slice returns preprocessed source with what some declarations and some further code need.
func (u *Unit) slice(roots []*decl, code string) string {
	return u.reachOf(roots, code).text() + place{file: `"kdev-slice"`, line: 1}.marker() + code
}

// Of returns the slice for some entry points.
func (u *Unit) Of(instances []Instance) string {
	return u.slice(nil, u.addresses(instances))
}

// Files lists the files of a unit that Parse made, as the preprocessor names them.
func (u *Unit) Files() (files []string) {
	directives(u.text, func(line string, _, _ int) {
		if m, ok := parseMarker(line); ok && m.enters {
			files = append(files, cpp.UnquoteName(m.file))
		}
	})
	return files
}
