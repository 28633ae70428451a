package workspace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// reason says what changed since the kernel's latest attempt. The engine compares with the latest
// record of the same command, which may be another process's or another checkout's, or none.
func (p reporter) reason() string {
	k, r := p.k, p.r
	var latest digest.Sum
	if last := r.History.Last(); r.History.Failure != nil {
		latest = r.History.Failure.Inputs
	} else if last != nil {
		latest = last.Inputs
	}
	in, known := p.History.Inputs(latest)
	if known && r.Result.Cause != engine.Forced {
		if change := RecipeChange(in.Recipe, p.Request(k).Recipe()); change != "" {
			if fromBuild := k.Origin == model.Recorded || k.Origin == model.Imported; fromBuild && slices.Contains(in.Recipe, "folder "+p.Root) && k.Job.Command.Dir != p.Root {
				return "now using your build's command"
			}
			return change
		}
		if rec, err := p.History.Record(in); err == nil {
			changes := append(p.checker.Compare(rec.Inside, k.Job.Command).Changes, p.checker.Compare(rec.Outside, k.Job.Command).Changes...)
			if len(changes) > 0 {
				r.Result.Changes = changes
				return record.Explain(p.Root, changes)
			}
		}
	}
	switch found := r.Result.Status != engine.Missing && r.Result.Outcome != model.Compiled; {
	case !known && found:
		return "the cache has a build of these inputs"
	case r.History.Failure != nil && r.Result.Cause == engine.NewCommand:
		return cmp.Or(k.Job.Uncacheable, "its last attempt failed, perhaps on something that has since been installed")
	case known && r.Result.Cause == engine.NewCommand:
		return cmp.Or(k.Job.Uncacheable, "no result for it is in the cache")
	}
	return r.Result.Reason
}

// RecipeChange words how two recipes differ, such as "flag -DN=4 became -DN=8". It is "" if they do not.
func RecipeChange(before, after []string) string {
	if slices.Equal(before, after) {
		return ""
	}
	only := func(these, others []string) []string {
		return lists.Without(these, func(line string) bool { return slices.Contains(others, line) })
	}
	removed, added := only(before, after), only(after, before)
	if len(removed)+len(added) == 0 {
		return "the order of its flags changed"
	}
	label, _, _ := strings.Cut(append(added, removed...)[0], " ")
	values := func(lines []string) string {
		var all []string
		for _, line := range lines {
			if value, ok := strings.CutPrefix(line, label+" "); ok {
				all = append(all, value)
			}
		}
		return strings.Join(all, " ")
	}
	switch was, is := values(removed), values(added); {
	case label == "folder":
		return "its command now runs in " + is
	case label == "machine":
		return "it is compiled for the local GPU, and the machine has restarted or shows other GPUs"
	case was == "":
		return label + " " + is + " was added"
	case is == "":
		return label + " " + was + " was removed"
	default:
		return label + " " + was + " became " + is
	}
}
