package workspace

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
)

// Refutes reports whether the full compile gave other code than some early news said. A failure elsewhere in the source refutes nothing.
func (r *Report) Refutes(news *model.EarlyNews) bool {
	switch {
	case r.Result.Status != engine.Good:
		return false
	case news.From == model.HostOnly:
		return r.Since.Changed
	}
	return model.FirstError(news.Diagnostics) != nil || slices.ContainsFunc(news.Functions, func(d model.Delta) bool {
		return !slices.ContainsFunc(r.Kernel.Functions, func(real model.Delta) bool {
			return real.Symbol == d.Symbol && real.Arch == d.Arch && real.Change != model.Removed && real.Hash == d.Hash
		})
	})
}
