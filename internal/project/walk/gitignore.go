package walk

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// IgnoreFileName is the name of the files that say what git ignores.
const IgnoreFileName = ".gitignore"

// ignoreFile holds the rules of one folder, and leads to those of the folders above.
type ignoreFile struct {
	dir    string
	rules  []ignoreRule
	parent *ignoreFile
}

type ignoreRule struct {
	glob                           string
	negated, anchored, foldersOnly bool
}

// extend adds the rules in the file at path, which apply below dir. f may be nil.
func (f *ignoreFile) extend(dir, path string) *ignoreFile {
	if !filesys.IsFile(path) {
		return f
	}
	data, _ := os.ReadFile(path) // Like git, take a file that cannot be read as empty.
	next := &ignoreFile{dir: dir, parent: f}
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		if rule, ok := parseIgnoreRule(strings.TrimRight(line, "\r\n")); ok {
			next.rules = append(next.rules, rule)
		}
	}
	return next
}

func parseIgnoreRule(line string) (rule ignoreRule, ok bool) {
	for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
		line = line[:len(line)-1]
	}
	if line == "" || line[0] == '#' {
		return rule, false
	}
	line, rule.negated = strings.CutPrefix(line, "!")
	line, rule.foldersOnly = strings.CutSuffix(line, "/")
	rule.anchored = strings.Contains(line, "/")
	// Git differs from doublestar twice: x/** does not match x, and braces are plain.
	if strings.HasSuffix(line, "/**") {
		line += "/*"
	}
	for _, brace := range []string{"{", "}"} {
		line = strings.ReplaceAll(strings.ReplaceAll(line, `\`+brace, brace), brace, `\`+brace)
	}
	rule.glob = strings.TrimPrefix(line, "/")
	return rule, doublestar.ValidatePattern(rule.glob)
}

// ignores judges path by its own name; whether a folder above it is ignored is the caller's to know.
func (f *ignoreFile) ignores(path string, isFolder bool) bool {
	base := filepath.Base(path)
	for ; f != nil; f = f.parent {
		for _, rule := range slices.Backward(f.rules) {
			name := base
			if rule.anchored {
				name = filesys.Shorten(f.dir, path)
			}
			if (isFolder || !rule.foldersOnly) && doublestar.MatchUnvalidated(rule.glob, name) {
				return !rule.negated
			}
		}
	}
	return false
}
