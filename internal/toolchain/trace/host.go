package trace

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// stretch is the code between two directives, or a pragma.
type stretch struct {
	file     string // as the compiler spells it
	line     int
	from, to int
}

// OfferHostSide sets pre.HostSide to work from this pass, whose command was words.
// A host pass takes the place of a device's.
func (t *Trace) OfferHostSide(pre *toolchain.Preprocessed, job *toolchain.Job, words []string, isHostPass bool) {
	if !job.Language.Traits().HasHostCode || pre.HostSide != nil && !isHostPass {
		return
	}
	text, stretches, roots := t.text, t.stretches, t.roots
	pre.HostSide = func() digest.Sum {
		var host syntax.HostSide
		for _, word := range words {
			if isHostPass && toolchain.HasPrefix(word, "-O", "-f", "-m", "-g", "-std") && !strings.Contains(word, "/") {
				host.Add([]byte(word+";"), 0)
			}
		}
		own := map[string]bool{}
		for _, s := range stretches {
			isOwn, known := own[s.file]
			if !known {
				path := job.Command.Abs(s.file)
				isOwn = path == job.Source || slices.ContainsFunc(roots, func(root string) bool { return filesys.Within(filesys.Real(path), filesys.Real(root)) })
				own[s.file] = isOwn
				if isOwn && !isHostPass {
					source, _ := os.ReadFile(path) // The record notices one that has gone.
					host.AddHostBranches(source)
				}
			}
			if !isOwn {
				continue
			}
			code := text[s.from:s.to]
			if code[0] == '#' { // A pragma is a statement of its own.
				code = append(slices.Clip(code), ';')
			}
			for _, root := range roots { // __FILE__ spells it.
				code = bytes.ReplaceAll(code, []byte(`"`+root+"/"), []byte(`"`))
			}
			host.Add(code, s.line)
		}
		return host.Sum()
	}
}
