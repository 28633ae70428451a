package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// StateOf is a kernel's state.
func StateOf(k *model.Kernel) Status { return Status{Mark(k.State), string(k.State)} }

// Variant is what tells a kernel from the others of its source.
func Variant(k *model.Kernel) string {
	if suffix, ok := strings.CutPrefix(k.Name, k.Source+"["); ok {
		return strings.ReplaceAll(strings.TrimSuffix(suffix, "]"), ",", ", ")
	}
	return k.Name
}

// Registers is the most that one of a kernel's functions takes.
func Registers(k *model.Kernel) (most int) {
	for _, d := range k.Functions {
		if d.Change != model.Removed {
			most = max(most, d.Registers)
		}
	}
	return most
}

// Busy reports whether a kernel has a compile that can be cancelled.
func Busy(k *model.Kernel) bool { return k.State == model.Queued || k.State == model.Compiling }

// Result words what a kernel's latest build came to.
func (p *Page) Result(k *model.Kernel) string {
	switch {
	case k.State == model.Failed && k.Outcome != model.Compiled:
		return "remembered"
	case k.State == model.Failed:
		return model.Plural(len(slices.DeleteFunc(slices.Clone(k.Diagnostics), func(d model.Diagnostic) bool { return d.Severity != model.Error })), "error")
	case k.State == model.Fresh && k.CodeChanged && k.Save > 0 && k.Save == p.LastSave().Number:
		return string(k.Outcome) + ", new code"
	}
	return string(k.Outcome)
}

// Origin says where a kernel's command came from.
func Origin(k *model.Kernel) string {
	if k.Origin == model.Guessed {
		return "guessed flags"
	}
	return string(k.Origin)
}

// Trouble is a failed kernel's first error, and any other's reason.
func Trouble(k *model.Kernel) string {
	if first := model.FirstError(k.Diagnostics); first != nil && k.State == model.Failed {
		return first.String()
	}
	return k.Reason
}

// EarlyMeaning explains a label.
func EarlyMeaning(from model.Early) string {
	if from == model.Preview {
		return "From a quicker compiler. It is never served, and the real build may differ."
	}
	return "The device code is final, while the host's pass still runs."
}

// Elapsed words a running compile's time beside its usual one.
func (p *Page) Elapsed(k *model.Kernel) string {
	elapsed := fmt.Sprintf("%.1f", p.Now.Sub(k.Started).Seconds())
	if k.Usual == 0 {
		return elapsed + " s"
	}
	return fmt.Sprintf("%s / %.1f s", elapsed, k.Usual.Seconds())
}

// Action is a button.
type Action struct {
	Label, Icon string
	Post        string // the API's route
	On          bool
}

// Actions lists what can be done with a kernel now.
func Actions(k *model.Kernel) []Action {
	route := func(name string) Address { return Path("/api/" + name).OfKernel(k.Name) }
	pin := Action{"Pin", "pin", route("pin").String(), false}
	if k.Pinned {
		pin = Action{"Unpin", "pin", route("unpin").String(), true}
	}
	build := Action{"Rebuild", "rebuild", route("rebuild").With("force", "true").String(), false}
	switch k.State {
	case model.Queued, model.Compiling:
		build = Action{"Cancel", "cancel", route("cancel").String(), false}
	case model.Stale:
		build.Label, build.Post = "Build", route("rebuild").String()
	case model.Failed, model.Unavailable:
		build.Label = "Retry"
	case model.Fresh:
	}
	return []Action{build, pin}
}
