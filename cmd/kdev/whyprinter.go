package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
)

func (a *app) verdict(v model.Verdict) string {
	c := yellow
	if v == model.WhyEffective {
		c = green
	} else if slices.Contains([]model.Verdict{model.WhyCompileFailed, model.WhyStaleConsumer, model.WhyStaleProcess}, v) {
		c = red
	}
	return a.paint(c, string(v))
}

// whyPrinter prints reports as they come. Of one that came early, it then prints only what is new.
type whyPrinter struct {
	*app
	titled  bool // each report is on one of several files
	reports int
	// summary and printed are what has been said of the current report.
	summary string
	printed []string
}

// line prints a line, unless it has been said of the current report.
func (p *whyPrinter) line(text string) {
	if !slices.Contains(p.printed, text) {
		p.printed = append(p.printed, text)
		p.printf("%s\n", text)
	}
}

func (p *whyPrinter) sameCode(slow bool) {
	if slow || isTerminal(p.stderr) {
		p.setStatusLine("")
		p.warnf("the machine code is the same as before the edit; finding out why\n")
	}
}

// early prints a verdict that may still be added to.
func (p *whyPrinter) early(r *model.WhyReport) {
	p.setStatusLine("")
	if len(p.printed) == 0 && p.reports > 0 {
		p.printf("\n")
	}
	title := ""
	if p.titled && !strings.Contains(r.Summary, r.Subject) {
		title = " (" + r.Subject + ")"
	}
	if more, extends := strings.CutPrefix(r.Summary, p.summary); len(p.printed) == 0 || !extends {
		p.line(p.verdict(r.Verdict) + ": " + printable(r.Summary+title))
	} else if more != "" {
		p.line("  " + p.paint(bold, printable(strings.TrimLeft(more, ",; "))))
	}
	p.summary = r.Summary
	for _, fact := range r.Evidence {
		p.line("  " + printable(fact.String()))
	}
}

// final prints the rest of a report.
func (p *whyPrinter) final(r *model.WhyReport) {
	p.early(r)
	p.printed, p.reports = nil, p.reports+1
	const maxInstructions = 24
	if i := slices.IndexFunc(r.Kernels, func(k model.KernelVerdict) bool { return len(k.Code) > 0 }); i >= 0 {
		code := r.Kernels[i].Code[0]
		p.printLine(bold, strings.TrimSpace(code.Function+" "+code.Arch))
		instructions := view.First(code.Instructions, maxInstructions)
		for _, instruction := range instructions.Shown {
			p.printf("  %s\n", printable(strings.TrimSpace(instruction)))
		}
		if instructions.More > 0 {
			p.printf("  %s\n", p.paint(dim, fmt.Sprintf("(%d more with --json)", instructions.More)))
		}
	}
	if len(r.Regions) > 1 && slices.ContainsFunc(r.Regions, func(region model.Region) bool {
		return region.Verdict != r.Verdict || r.Verdict != model.WhySameCode && r.Verdict != model.WhyCommentOnly
	}) {
		p.printLine(bold, "by region:")
		for _, region := range r.Regions {
			p.printf("  %s:%d: %s: %s\n", printable(r.Subject), region.Line, p.verdict(region.Verdict), printable(region.Summary))
		}
	}
	if r.Fix != "" {
		p.printf("%s %s\n", p.paint(bold, "fix:"), printable(r.Fix))
	}
	if r.Baseline != nil && len(r.Regions) > 0 {
		p.printLine(dim, "(compared with "+r.Baseline.Name+")")
	}
}
