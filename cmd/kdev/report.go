package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/view"
)

// listing says what a report prints.
type listing struct {
	hits bool // kernels that are fresh, and were so before
	all  bool // a line for each kernel, however many there are
}

// maxListed is about a screen. Past it, a report lists only what needs attention.
const maxListed = 20

func allButHits(k *model.Kernel) bool { return k.State != model.Fresh || k.Outcome != model.Hit }

// conclude prints a status, and returns the exit status that it stands for.
func (a *app) conclude(status *model.Status, how listing, good bool) error {
	for _, notice := range status.Notices {
		if notice.Problem || !good || a.told.isNew(notice.Text) {
			a.printNotice(notice)
		}
	}
	if a.json {
		if err := printJSON(a, status); err != nil {
			return err
		}
	} else {
		a.printStatus(status, how, good)
	}
	switch {
	case slices.ContainsFunc(status.Notices, func(n model.Notice) bool { return n.File == config.FileName }):
		return wrongUsage
	case !good:
		return notGood
	}
	return nil
}

func (a *app) printState(state model.State, text string) {
	a.printf("%s %s\n", a.paint(stateColour(state), fmt.Sprintf("%-11s", state)), printable(text))
}

func (a *app) printKernels(kernels []*model.Kernel) {
	const widest = 48
	width := 0
	for _, k := range kernels {
		width = min(max(width, utf8.RuneCountInString(k.Name)), widest)
	}
	seen := map[string]bool{} // A header's error is the same in every kernel that includes it.
	for _, k := range kernels {
		a.printState(k.State, fmt.Sprintf("%-*s  %s", width, k.Name, describe(k)))
		for _, d := range worthPrinting(k, a.told) {
			if !seen[d.String()] {
				seen[d.String()] = true
				a.printDiagnostic(d)
			}
		}
	}
}

// printDigest lists the failures and the changes, and gives the other kernels a line for each cause.
func (a *app) printDigest(kernels []*model.Kernel) {
	for _, state := range model.States() {
		inState := lists.Keep(kernels, func(k *model.Kernel) bool { return k.State == state })
		var more int
		if state == model.Failed || state == model.Fresh {
			const maxEach = 8
			listed := view.First(lists.Keep(inState, hasNews), maxEach)
			a.printKernels(listed.Shown)
			more = listed.More
		} else {
			more = a.printCauses(state, inState)
		}
		if more > 0 {
			a.printState(state, fmt.Sprintf("and %d more", more))
		}
	}
	a.printLine(dim, "`kdev status --all` lists every kernel, and `kdev status PATH` those of a file or folder")
}

// hasNews reports whether a kernel has failed, or was just built with other code or with messages.
func hasNews(k *model.Kernel) bool {
	return k.State == model.Failed || k.Outcome != model.Hit && len(model.Differing(k.Functions))+len(k.Diagnostics) > 0
}

// printCauses gives a line to each of the commonest causes of a state. It returns how many kernels that leaves out.
func (a *app) printCauses(state model.State, kernels []*model.Kernel) (more int) {
	var causes []string
	names := map[string][]string{}
	for _, k := range kernels {
		cause := k.Reason
		if k.Lacks != "" {
			cause = "the guessed command lacks " + k.Lacks
		}
		if names[cause] == nil {
			causes = append(causes, cause)
		}
		names[cause] = append(names[cause], k.Name)
	}
	slices.SortStableFunc(causes, func(x, y string) int { return len(names[y]) - len(names[x]) })
	const maxCauses = 6
	more = len(kernels)
	for _, cause := range view.First(causes, maxCauses).Shown {
		a.printState(state, strings.TrimSuffix(model.Some(names[cause], 1)+": "+cause, ": "))
		more -= len(names[cause])
	}
	return more
}

func (a *app) printStatus(status *model.Status, how listing, good bool) {
	listed := lists.Keep(status.Kernels, func(k *model.Kernel) bool {
		if good && k.Dispensable() { // It is news again after each save of its source, which was not built.
			return a.told.isNew(k.Name, k.Reason, savedAt(filesys.Abs(a.options.Root, k.Source)))
		}
		return how.hits || allButHits(k)
	})
	if how.all || len(listed) <= maxListed {
		a.printKernels(listed)
	} else {
		a.printDigest(listed)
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
		if !f.BuildOutput && (f.LooksOld || f.Verdict == model.AuditUnknown && f.Evidence == model.ByTime && f.Fix != "") {
			a.printf("%s %s: %s\n", a.paint(yellow, "unknown"), printable(f.Path), printable(f.Detail))
		}
	}
	if len(status.LeftOut) > 0 && a.told.isNew(status.LeftOut...) {
		a.printLine(dim, "the imported build leaves out "+model.Some(status.LeftOut, 3))
	}
	if how.hits {
		a.printPassedOver(status, how.all)
	}
	summary := summarize(status.Kernels)
	if slices.ContainsFunc(status.Notices, func(n model.Notice) bool { return n.Doubt }) {
		summary += "; not an all-clear until the error above is fixed"
	}
	a.printLine(bold, summary)
}

// printPassedOver names the sources with GPU code that are no kernels.
func (a *app) printPassedOver(status *model.Status, all bool) {
	for _, group := range []struct {
		why     string
		sources []string
	}{
		{"built only within the kernels that include them", status.Fragments},
		{"kernels in strings, which `kdev run` records when the program compiles them", status.InStrings},
	} {
		shown := 3
		if all {
			shown = len(group.sources)
		}
		if len(group.sources) > 0 {
			a.printLine(dim, group.why+": "+model.Some(group.sources, shown))
		}
	}
}

// worthPrinting is a failed kernel's first error, or the first warnings of one that was just built.
func worthPrinting(k *model.Kernel, before *told) []model.Diagnostic {
	const maxWarnings = 3
	switch first := model.FirstError(k.Diagnostics); {
	case k.State == model.Failed && first != nil:
		return []model.Diagnostic{*first}
	case k.State == model.Fresh && k.Outcome != model.Hit:
		var warnings []model.Diagnostic
		for _, d := range k.Diagnostics {
			// Without its line's number, a warning stays the same when an edit moves it.
			if len(warnings) < maxWarnings && before.isNew(d.File, d.Message) {
				warnings = append(warnings, d)
			}
		}
		return warnings
	}
	return nil
}

// describe words how a kernel came to its state.
func describe(k *model.Kernel) string {
	text := k.Reason
	if k.State == model.Fresh {
		text = string(k.Outcome) + ": " + text
		if k.Outcome != model.Hit && len(k.Functions) > 0 {
			text += "; " + gpubin.Summarize(k.Functions)
			if k.HostChanged {
				text += "; host code changed"
			}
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

// summarize words the last line of a report.
func summarize(kernels []*model.Kernel) string {
	counts, outcomes := model.Count(kernels), map[model.Outcome]int{}
	var archs, parts []string
	for _, k := range kernels {
		if k.State == model.Fresh {
			outcomes[k.Outcome]++
		}
		if k.Arch != "" {
			archs = lists.AppendNew(archs, k.Arch)
		}
	}
	for _, state := range model.States() {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	text := model.Plural(len(kernels), "kernel")
	if len(archs) > 0 {
		text += " for " + model.Some(archs, 3)
	}
	if len(parts) > 0 {
		text += ": " + strings.Join(parts, ", ")
	}
	if counts[model.Fresh] > 0 {
		text += fmt.Sprintf(" (%d compiled, %d cutoff, %d hit)", outcomes[model.Compiled], outcomes[model.Cutoff], outcomes[model.Hit])
	}
	return text
}
