package audit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// related returns the kernels that a file may hold. sure is false if only a shared loads glob says so.
func (a *auditor) related(t *target) (kernels []*kernelHistory, sure bool) {
	if len(t.makers) > 0 && t.makers[0].Job.Linked == "" {
		return t.makers, true
	}
	pool := a.kernels
	if len(t.loaders) > 0 {
		pool = t.loaders
	}
	if kernels = lists.Keep(pool, func(k *kernelHistory) bool { return t.holds(k) || slices.Contains(t.makers, k) }); len(kernels) > 0 {
		return kernels, true
	}
	if kernels = lists.Keep(pool, t.namedAfter); len(kernels) > 0 {
		return kernels, true
	}
	kernels = lists.Keep(t.loaders, func(k *kernelHistory) bool { return t.code == nil || k.lastCode() == nil })
	return kernels, !slices.ContainsFunc(t.loaders, func(k *kernelHistory) bool { return k.Source != t.loaders[0].Source })
}

// holds reports whether the file has a function of some build of a kernel, or was built from its source.
func (t *target) holds(k *kernelHistory) bool {
	if t.ninja != nil && t.ninja.sources[k.source()] {
		return true
	}
	return t.code != nil && slices.ContainsFunc(append(slices.Clip(k.allCode()), k.earlier), func(code *gpubin.Binary) bool {
		return code != nil && (code.Hash == t.code.Hash || slices.ContainsFunc(code.Functions, t.hasSymbol))
	})
}

func (t *target) hasSymbol(f model.Function) bool { return t.symbols[f.Symbol] }

// namedAfter reports whether the file's name ties it to a kernel.
func (t *target) namedAfter(k *kernelHistory) bool {
	if t.cache != nil && !t.cache.Named || t.cache == nil && !t.named && len(t.loaders) == 0 {
		return false
	}
	name := filepath.Base(t.path)
	return strings.HasPrefix(name, filesys.Stem(k.Source)+".") || t.code == nil && t.cache == nil && k.fileCalled(name) != ""
}

// fileCalled returns the one file of the kernel that has a name, or "".
func (k *kernelHistory) fileCalled(name string) string {
	if found := lists.Keep(k.files(), func(path string) bool { return filepath.Base(path) == name }); len(found) == 1 {
		return found[0]
	}
	return ""
}

// maxGuesses is how many kernels are built only in the hope that a file holds them.
const maxGuesses = 12

// build brings the kernels that the targets may hold up to date, and with covered those that have covers.
func (a *auditor) build(ctx context.Context, covered bool, progress func(kernel string)) error {
	wanted := map[*kernelHistory]bool{}
	for _, t := range a.targets {
		kernels, _ := a.related(t)
		for _, k := range kernels {
			// A cache's entry without readable code is judged by time, for which no build is needed.
			wanted[k] = wanted[k] || t.code != nil || t.cache == nil
		}
	}
	for _, k := range a.kernels {
		wanted[k] = wanted[k] || covered && len(k.Covers) > 0
	}
	guesses := a.guess(wanted)
	if over := len(guesses) - maxGuesses; over > 0 {
		a.notes = append(a.notes, fmt.Sprintf("left out %s that these files may hold, such as %s; `kdev build` them, and audit again",
			model.Plural(over, "kernel"), guesses[maxGuesses].Name))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(a.w.Slots())
	for _, k := range append(lists.Keep(a.kernels, func(k *kernelHistory) bool { return wanted[k] }), lists.First(guesses, maxGuesses)...) {
		group.Go(func() error {
			progress(k.Name)
			report, err := a.w.Builder().Build(ctx, k.Kernel, a.w.Request(k.Kernel), k.scanned)
			if err == nil {
				k.setReport(report)
			}
			return err
		})
	}
	return group.Wait()
}

// guess returns the stale kernels whose files mention a function of a target, the likeliest first.
// Names that macros paste together are mentioned nowhere, so a small project is taken whole for a file that the user gave.
func (a *auditor) guess(wanted map[*kernelHistory]bool) []*kernelHistory {
	names, whole := map[string]bool{}, false
	for _, t := range a.targets {
		if t.code != nil {
			whole = whole || len(a.kernels) <= maxGuesses && (t.named || len(t.loaders) > 0) && !slices.ContainsFunc(a.kernels, t.holds)
			for _, f := range t.code.Functions {
				names[gpubin.ShortName(f)] = true
			}
		}
	}
	if len(names) == 0 && !whole {
		return nil
	}
	mentions := map[string]int{}
	count := func(path string) int {
		if _, counted := mentions[path]; !counted {
			mentions[path] = countDeclared(path, names)
		}
		return mentions[path]
	}
	checker := a.w.Engine.NewChecker()
	guesses := lists.Keep(a.kernels, func(k *kernelHistory) bool {
		likely := whole || slices.ContainsFunc(k.scanned, func(path string) bool { return filesys.Within(path, a.w.Root) && count(path) > 0 })
		if wanted[k] || !likely {
			return false
		}
		report := a.w.Builder().Check(checker, k.Kernel)
		k.setReport(report)
		return report.Kernel.State == model.Stale
	})
	slices.SortStableFunc(guesses, func(x, y *kernelHistory) int { return cmp.Compare(count(y.source()), count(x.source())) })
	return guesses
}

// countDeclared counts the names that closely follow "void", as those of entry points do.
func countDeclared(path string, names map[string]bool) (count int) {
	const reach = 8 // allows for __launch_bounds__ and its arguments
	text, _ := os.ReadFile(path)
	left := 0
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		left--
		if string(word) == "void" {
			left = reach
		} else if left > 0 && names[string(word)] {
			count++
		}
	}
	return count
}
