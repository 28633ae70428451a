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

// Term is a few words, with what they mean.
type Term struct{ Text, Meaning string }

// OutcomeTerm says how a result was had.
func OutcomeTerm(outcome model.Outcome) Term {
	return map[model.Outcome]Term{
		model.Hit:      {"from the cache", "A hit: these inputs were compiled before."},
		model.Cutoff:   {"no compile needed", "A cutoff: the inputs changed in a way that cannot matter, such as a comment or an unused macro."},
		model.Compiled: {"compiled", "The compiler ran."},
	}[outcome]
}

// Result words what a kernel's latest build came to.
func (p *Page) Result(k *model.Kernel) Term {
	errors := len(model.OfSeverity(k.Diagnostics, model.Error))
	switch term := OutcomeTerm(k.Outcome); {
	case k.State == model.Failed && errors == 0:
		return Term{"not published", "It compiles, but its binary is not at the publish path."}
	case k.State == model.Failed && k.Outcome != model.Compiled:
		return Term{model.Plural(errors, "error") + ", as before", "These inputs failed before, so the compiler did not run again. Retry runs it."}
	case k.State == model.Failed:
		return Term{model.Plural(errors, "error"), term.Meaning}
	case k.State == model.Fresh && p.changedByLastSave(k):
		return Term{term.Text + ", new code", term.Meaning}
	default:
		return term
	}
}

func (p *Page) changedByLastSave(k *model.Kernel) bool {
	save := p.LastSave()
	return save != nil && save.Number == k.Save && slices.ContainsFunc(save.Kernels, func(r model.Reached) bool { return r.Effect == model.ChangedCode && r.Name == k.Name })
}

// Warnings words the number of a fresh kernel's warnings, or is "".
func Warnings(k *model.Kernel) string {
	if n := len(model.OfSeverity(k.Diagnostics, model.Warning)); n > 0 && k.State == model.Fresh {
		return model.Plural(n, "warning")
	}
	return ""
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
	return map[model.Early]string{
		model.Preview:    "From compiling only what the edited functions reach. It is never served, and the full build may differ.",
		model.HostOnly:   "The edit is in host functions, and seems to instantiate nothing new. The full build will confirm that.",
		model.DevicePass: "The device code is final, while the host's pass still runs.",
	}[from]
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
	pin := Action{"Always build", "pin", route("pin").String(), false}
	if k.Pinned {
		pin = Action{"Stop always building", "pin", route("unpin").String(), true}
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
