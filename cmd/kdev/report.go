package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
)

// listing says which kernels a report prints a line for.
type listing func(*model.Kernel) bool

func everyKernel(*model.Kernel) bool { return true }

func allButHits(k *model.Kernel) bool { return k.State != model.Fresh || k.Outcome != model.Hit }

// conclude prints a status, and returns the exit status that it stands for.
func (a *app) conclude(status *model.Status, listed listing, good bool) error {
	for _, notice := range status.Notices {
		a.printNotice(notice)
	}
	if a.json {
		if err := printJSON(a, status); err != nil {
			return err
		}
	} else {
		a.printStatus(status, listed)
	}
	switch {
	case slices.ContainsFunc(status.Notices, func(n model.Notice) bool { return n.File == config.FileName }):
		return wrongUsage
	case !good:
		return notGood
	}
	return nil
}

func (a *app) printStatus(status *model.Status, listed listing) {
	const widest = 48
	width := 0
	for _, k := range status.Kernels {
		if listed(k) {
			width = min(max(width, utf8.RuneCountInString(k.Name)), widest)
		}
	}
	seen := map[string]bool{} // A header's error is the same in every kernel that includes it.
	for _, k := range status.Kernels {
		if !listed(k) {
			continue
		}
		a.printf("%s %-*s  %s\n", a.paint(stateColour(k.State), fmt.Sprintf("%-11s", k.State)), width, printable(k.Name), printable(describe(k)))
		for _, d := range worthPrinting(k) {
			if !seen[d.String()] {
				seen[d.String()] = true
				a.printDiagnostic(d)
			}
		}
	}
	for _, g := range status.Generators {
		if g.State != model.InStep {
			a.printGenerator(g)
		}
	}
	for _, f := range model.StaleFindings(status.Findings) {
		a.printStaleFile(f)
	}
	for _, f := range status.Findings {
		if f.LooksOld || f.Verdict == model.AuditUnknown && f.Evidence == model.ByTime && f.Fix != "" {
			a.printf("%s %s: %s\n", a.paint(yellow, "unknown"), printable(f.Path), printable(f.Detail))
		}
	}
	if n := len(status.LeftOut); n > 0 {
		a.printf("%s\n", a.paint(dim, "the imported build leaves out "+printable(model.Some(status.LeftOut, 3))))
	}
	a.printf("%s\n", a.paint(bold, summarize(status.Kernels)))
}

// worthPrinting is a failed kernel's first error, or the first warnings of one that was just built.
func worthPrinting(k *model.Kernel) []model.Diagnostic {
	const maxWarnings = 3
	switch first := model.FirstError(k.Diagnostics); {
	case k.State == model.Failed && first != nil:
		return []model.Diagnostic{*first}
	case k.State == model.Fresh && k.Outcome != model.Hit:
		return k.Diagnostics[:min(len(k.Diagnostics), maxWarnings)]
	}
	return nil
}

func describe(k *model.Kernel) string {
	text := k.Reason
	if k.State == model.Fresh {
		text = string(k.Outcome) + ": " + text
		if k.Outcome != model.Hit && len(k.Functions) > 0 {
			text += "; " + gpubin.Summarize(k.Functions)
		}
	}
	notes := slices.Clone(k.Notes)
	if k.Where != "" {
		notes = append(notes, k.Where)
	}
	if k.Pinned {
		notes = append(notes, "pinned")
	}
	if len(notes) > 0 {
		text += " (" + strings.Join(notes, ", ") + ")"
	}
	return text
}

func summarize(kernels []*model.Kernel) string {
	counts, outcomes := model.Count(kernels), map[model.Outcome]int{}
	var archs, parts []string
	for _, k := range kernels {
		if k.State == model.Fresh {
			outcomes[k.Outcome]++
		}
		if k.Arch != "" && !slices.Contains(archs, k.Arch) {
			archs = append(archs, k.Arch)
		}
	}
	for _, state := range model.States() {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	text := model.Plural(len(kernels), "kernel")
	if len(archs) > 0 {
		text += " for " + printable(model.Some(archs, 3))
	}
	if len(parts) > 0 {
		text += ": " + strings.Join(parts, ", ")
	}
	if counts[model.Fresh] > 0 {
		text += fmt.Sprintf(" (%d compiled, %d cutoff, %d hit)", outcomes[model.Compiled], outcomes[model.Cutoff], outcomes[model.Hit])
	}
	return text
}

// guesses words what kdev had to choose by itself.
func guesses(defaultTargets []string, roots []model.InferredRoot) []string {
	var lines []string
	if len(defaultTargets) > 0 {
		lines = append(lines, "found no matching GPU, so compiling for the default target "+strings.Join(defaultTargets, " and ")+"; choose one with --arch")
	}
	const most = 8
	for _, root := range roots[:min(len(roots), most)] {
		lines = append(lines, printable(fmt.Sprintf("inferred -I%s, since %s", root.Path, root.Because)))
	}
	if len(roots) > most {
		lines = append(lines, fmt.Sprintf("and %d more include roots, which `kdev status --json` lists", len(roots)-most))
	}
	return lines
}
