package live

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// LaunchedCode returns, for the latest runs that launched a function whose symbol matches, a sum of the code of all such functions.
// It needs no source, and so serves languages that kdev cannot compile. The newest comes first.
func LaunchedCode(stateDir string, matches func(symbol string) bool) (sums []RunCode) {
	for _, run := range slices.Backward(journal.Runs(stateDir)) {
		var code RunCode
		hashes := map[string]bool{}
		for _, folder := range journal.Processes(run) {
			p := &journal.Process{Folder: folder}
			p.Update()
			for _, f := range p.Functions {
				if f.Launches() == 0 || !matches(f.Name) {
					continue
				}
				data, _ := p.Image(p.Modules[f.Module]) // One that is lost has no image.
				if image, err := gpubin.ImageFor(data, f.Capability); err == nil {
					hashes[image.Entries[gpubin.Symbol(f.Name)].Hash.String()], code.Started = true, p.Started.Time()
				}
			}
		}
		code.Sum = digest.OfFields(strings.Join(slices.Sorted(maps.Keys(hashes)), " "))
		if len(hashes) > 0 {
			sums = append(sums, code)
		}
	}
	return sums
}

// RunCode is some of the code that one `kdev run` launched.
type RunCode struct {
	Started time.Time
	Sum     digest.Sum
}
