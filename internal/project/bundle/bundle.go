// Package bundle joins kernels and their helpers into one source, as some runtimes do, and compiles it.
//
// The joined text has no #line directives, which not every language allows. So the text that is
// compiled is the text that is published, and positions are mended in the compiler's log.
package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Bundle is one [[bundle]] entry.
type Bundle struct {
	*config.Bundle
	Root     string
	Language lang.Language
	// Path is where the joined source is put for the compiler. It stays the same from build to
	// build, since compilers name internal symbols after it.
	Path string
}

// Files returns the absolute paths of the helpers and parts, in the order in which they are first joined.
func (b *Bundle) Files() (paths []string) {
	for _, part := range b.Parts {
		for _, name := range append(slices.Clip(part.Helpers), part.Src) {
			paths = lists.AppendNew(paths, b.abs(name))
		}
	}
	return paths
}

func (b *Bundle) abs(name string) string { return filesys.Abs(b.Root, name) }

// Text returns the joined source. A file that cannot be read is a *config.Error.
func (b *Bundle) Text() ([]byte, error) {
	j, err := b.join()
	if err != nil {
		return nil, err
	}
	return j.text(), nil
}

// Origin is where a line of the joined source came from.
type Origin struct {
	Path string // absolute
	Line int
}

// Origins returns one for each line of Text, and has the same errors.
func (b *Bundle) Origins() (origins []Origin, err error) {
	j, err := b.join()
	if err != nil {
		return nil, err
	}
	for _, l := range j.lines {
		origins = append(origins, Origin{b.abs(l.file), l.number})
	}
	return origins, nil
}

// line is one line of the joined source, without its end.
type line struct {
	text   string
	file   string // as kdev.toml names it
	number int
	part   int // index of the part that brought it in
}

// joined is a bundle as its files were at one moment.
type joined struct {
	*Bundle
	lines []line
	// probes says that a substitution touched a file that tests or embeds other files.
	probes bool
}

func (j *joined) text() []byte { return textOf(j.lines) }

func textOf(lines []line) []byte {
	var text []byte
	for _, l := range lines {
		text = append(append(text, l.text...), '\n')
	}
	return text
}

func (b *Bundle) join() (*joined, error) {
	j := &joined{Bundle: b}
	guards := map[string]bool{}
	for i, part := range b.Parts {
		for _, helper := range part.Helpers {
			lines, err := j.render(i, helper)
			if err != nil {
				return nil, err
			}
			if guard := guardFor(lines); !guards[guard] && len(lines) > 0 {
				guards[guard], j.lines = true, append(j.lines, guarded(guard, lines)...)
			}
		}
		lines, err := j.render(i, part.Src)
		if err != nil {
			return nil, err
		}
		j.lines = append(j.lines, lines...)
	}
	if b.Language.Traits().VersionFirst {
		j.hoistVersion()
	}
	return j, nil
}

// render reads a file with a part's substitutions. A byte order mark and CRLF leave no trace.
func (j *joined) render(part int, file string) (lines []line, err error) {
	text, err := os.ReadFile(j.abs(file))
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, &config.Error{File: config.FileName, Line: j.Parts[part].Line, Message: fmt.Sprintf(
			"the bundle %s cannot read %s: %v; restore the file, or correct its part", j.Name, file, cause.Err)}
	}
	subst := newSubstitution(j.Parts[part].Subst)
	number, substituted := 0, false
	for original := range strings.Lines(string(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")))) {
		number++
		original = strings.TrimSuffix(strings.TrimSuffix(original, "\n"), "\r")
		rendered := subst.apply(original)
		substituted = substituted || rendered != original
		for text := range strings.SplitSeq(rendered, "\n") {
			lines = append(lines, line{text, file, number, part})
		}
	}
	j.probes = j.probes || substituted && slices.ContainsFunc(lines, func(l line) bool {
		return strings.Contains(l.text, "__has_") || directive(l.text) == "embed"
	})
	// A backslash at the very end would join the next file's first line.
	if len(lines) > 0 && strings.HasSuffix(strings.TrimSpace(lines[len(lines)-1].text), `\`) {
		lines = append(lines, line{"", file, number, part})
	}
	return lines, nil
}

func guardFor(helper []line) string {
	return "KDEV_HELPER_" + strings.ToUpper(digest.Of(textOf(helper)).String()[:16])
}

// guarded wraps a helper. The guard replaces #pragma once, of which compilers warn outside a header.
func guarded(guard string, helper []line) []line {
	at := func(l line, text string) line {
		l.text = text
		return l
	}
	lines := []line{at(helper[0], "#ifndef "+guard), at(helper[0], "#define "+guard)}
	for _, l := range helper {
		if strings.Join(strings.Fields(l.text), "") != "#pragmaonce" {
			lines = append(lines, l)
		}
	}
	return append(lines, at(helper[len(helper)-1], "#endif"))
}

// hoistVersion leaves one #version, at the top, as GLSL demands. One that disagrees stays for the compiler to report.
func (j *joined) hoistVersion() {
	first := slices.IndexFunc(j.lines, func(l line) bool { return directive(l.text) == "version" })
	if first < 0 {
		return
	}
	words := func(l line) []string {
		code, _, _ := strings.Cut(l.text, "//")
		return strings.Fields(code)
	}
	version := j.lines[first]
	rest := slices.DeleteFunc(j.lines[first+1:], func(l line) bool { return slices.Equal(words(l), words(version)) })
	if version.part == 0 && len(j.Parts[0].Helpers) == 0 { // Only its own comments come before it.
		j.lines = j.lines[:first+1+len(rest)]
		return
	}
	j.lines = slices.Concat([]line{version}, j.lines[:first], rest)
}

// directive returns the name of the directive on a line, or "".
func directive(text string) string {
	rest, ok := strings.CutPrefix(strings.TrimSpace(text), "#")
	if words := strings.Fields(rest); ok && len(words) > 0 {
		return words[0]
	}
	return ""
}

// describe names a part for people, such as "a.metal[TYPE=half]".
func describe(part config.Part) string {
	var values []string
	for _, name := range slices.Sorted(maps.Keys(part.Subst)) {
		values = append(values, name+"="+part.Subst[name])
	}
	if values == nil {
		return part.Src
	}
	return part.Src + "[" + strings.Join(values, ",") + "]"
}
