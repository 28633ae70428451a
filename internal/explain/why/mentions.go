package why

import (
	"bytes"
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// This file finds where sources, as they are written, use a name. It runs no compiler, so it only ever adds to a verdict.

// maxSearched is the number of files at which a search for a common name stops.
const maxSearched = 64

// ownFiles lists the files of the project that a kernel reads, its source first.
func (q *question) ownFiles(k *project.Kernel) []string {
	source := filesys.Real(k.Job.Source)
	return append([]string{source}, slices.DeleteFunc(q.scanned(k), func(path string) bool { return path == source || !filesys.Within(path, q.w.Root) })...)
}

// otherFiles lists the project's other sources, in any language that may launch a kernel.
func (q *question) otherFiles(own []string) []string {
	all := baseline.Sources(q.w, func(path string) bool { return looksLikeSource(path) || lang.IsScript(path) })
	return slices.DeleteFunc(all, func(path string) bool { return slices.Contains(own, path) })
}

// textsWith lexes those of some files that hold a string, up to maxSearched.
func (q *question) textsWith(files []string, needle string) (texts []*syntax.File) {
	for _, path := range files {
		if len(texts) == maxSearched {
			break
		}
		if src, _ := os.ReadFile(path); bytes.Contains(src, []byte(needle)) { // One that is gone holds nothing.
			texts = append(texts, q.parse(path, src))
		}
	}
	return texts
}

// conditionsOf quotes the statements and directives that decide whether a site runs, the innermost first.
func conditionsOf(s syntax.Site) (all []string) {
	first := 0
	if u := s.Unit(); u.Directive != "" {
		first = u.First
	}
	// governs says that the walk is still in the head of a statement that holds the site.
	governs, negated, label, last := true, false, "", -1
	for i := s.Token - 1; i >= first; i-- {
		at := s.At(i)
		switch {
		case first == 0 && at.Unit().Directive != "":
			i = at.Unit().First
		case at.Is(0, "}"):
			i, governs = s.Partner(i), false
		case at.Is(0, ";", "{"):
			governs = at.Is(0, "{")
			negated = negated && !governs
		case at.Is(0, "else") && governs:
			negated = i+1 != last // The condition of an `else if` says enough.
		case at.Is(0, "case", "default") && label == "":
			if colon := slices.IndexFunc(s.Tokens[i:s.Token], func(t cpp.Token) bool { return t.Is(":") }); colon > 0 {
				label = quoted(s.Spell(i, i+colon+1)) + " of "
			}
		case at.Is(0, ")"):
			end := i + 1
			i = s.Partner(i)
			head := s.At(i - 1)
			if head.Is(0, "constexpr") {
				head.Token--
			}
			switch {
			case head.Is(0, "if") && negated:
				all, negated = append(all, "the `else` of "+quoted(shorten(s.Spell(head.Token, end)))), false
			case head.Is(0, "if") && governs:
				all, last = append(all, quoted(shorten(s.Spell(head.Token, end)))), head.Token
			case head.Is(0, "switch") && governs:
				all, label = append(all, label+quoted(shorten(s.Spell(head.Token, end)))), ""
			}
		}
	}
	for b := s.Unit().Branch; b != nil; b = b.Parent {
		if s.Guard(b) != "" {
			continue
		}
		condition := quoteUnit(s.File, &s.Units[b.Head])
		if s.Units[b.Head].Directive == "else" && b.Previous != nil {
			condition = "the `#else` of " + quoteUnit(s.File, &s.Units[b.Previous.Head])
		}
		all = append(all, condition)
	}
	return all
}

// contextOf words where a site is, to follow a verb's object: " in `run`, under `if (n > 4)`".
func contextOf(s syntax.Site) (words string) {
	if d := s.Enclosing(); d != nil {
		words = " in " + quoted(d.Name())
	}
	if conditions := conditionsOf(s); len(conditions) > 0 {
		words += ", under " + list(conditions)
	}
	return words
}
