package query

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/view"
)

const (
	// maxHoverKernels bounds the compiles that one hover may start.
	maxHoverKernels = 4
	// maxHoverFunctions and maxHoverInstructions keep a hover to a screen or two.
	maxHoverFunctions    = 3
	maxHoverInstructions = 40
)

// hover answers from the line tables where they tell, and otherwise asks why. source is nil while it is not known.
func (c *composition) hover(f *file, line int, reached []*model.Kernel, source *model.Source, skipped []model.Skipped) *model.Hover {
	h := &model.Hover{Line: line}
	usable := lists.Keep(reached, func(k *model.Kernel) bool { return k.State != model.Unavailable })
	run := slices.IndexFunc(skipped, func(run model.Skipped) bool { return run.Holds(line) })
	switch {
	case source != nil && line <= len(source.Lines) && len(source.Lines[line-1].Code) > 0:
		return withCode(h, source.Kernel, source.Lines[line-1].Code)
	case run >= 0:
		h.Summary = "no instructions: " + skipped[run].Cause
		return h
	case len(reached) == 0:
		h.Summary = "no instructions: no kernel reads " + f.Name
		return h
	case len(usable) == 0:
		h.Summary = reached[0].Name + " cannot be compiled here: " + reached[0].Reason
		return h
	}
	judged := lists.First(usable, maxHoverKernels)
	report, err := ask(c, f, c.whyLine(f.path, line, judged), false, source != nil && !c.Paused && !slices.ContainsFunc(judged, view.Busy))
	switch {
	case err != nil:
		h.Summary = "unknown: " + c.ws.Explain(err)
	case report == nil && c.Paused:
		h.Summary = "unknown while kdev is paused"
	case report == nil && source != nil && len(source.Notes) == 0:
		h.Summary, h.Pending = "no instructions in "+source.Kernel+"; finding out why, so ask again in a moment", true
	case report == nil:
		h.Summary, h.Pending = "compiling; ask again in a moment", true
	default:
		if i := slices.IndexFunc(report.Kernels, func(k model.KernelVerdict) bool { return len(k.Code) > 0 }); i >= 0 {
			return withCode(h, report.Kernels[i].Name, report.Kernels[i].Code)
		}
		h.Summary = report.Summary
		for _, fact := range report.Evidence[min(1, len(report.Evidence)):] { // The first quotes the line.
			h.Details = append(h.Details, fact.String())
		}
		if source != nil && report.Verdict == model.WhyEffective {
			h.Details = append(h.Details, source.Notes...)
		}
		if more := len(reached) - len(judged); more > 0 {
			h.Details = append(h.Details, "not judged: "+model.Plural(more, "other kernel")+"; Why in the dashboard judges all")
		}
	}
	return h
}

func withCode(h *model.Hover, kernel string, code []model.LineCode) *model.Hover {
	total, shown := 0, 0
	for i, c := range code {
		total += len(c.Instructions)
		if i < maxHoverFunctions {
			c.Instructions = lists.First(c.Instructions, maxHoverInstructions)
			h.Code, shown = append(h.Code, c), shown+len(c.Instructions)
		}
	}
	h.Summary = model.Plural(total, "instruction") + " in " + kernel
	if shown < total {
		h.Details = []string{model.Plural(total-shown, "instruction") + " left out; Why in the dashboard has all"}
	}
	return h
}
