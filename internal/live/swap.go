package live

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// restart is why a module cannot be given a build. `kdev run` stores these for the other commands.
type restart struct {
	Code  string `json:"code"` // see build.id
	Cause string `json:"cause"`
}

func restartsFile(p *journal.Process) string { return filepath.Join(p.Folder, "restarts.json") }

func readRestarts(p *journal.Process) (byModule map[int]restart) {
	if p.Live {
		text, _ := os.ReadFile(restartsFile(p)) // There are none.
		_ = json.Unmarshal(text, &byModule)
	}
	return byModule
}

// decision is what is to become of one module.
type decision struct {
	current *build
	state   string // of the process and the project when it was taken
	swaps   []journal.Swap
	cause   string // why there are none
	edited  []string
}

// swap brings a process's order up to date. A module that is refused keeps the last code that a full compile gave it.
func (j *Judge) swap(ctx context.Context, p *journal.Process, now map[unitKey]*build) error {
	decisions := map[int]*decision{}
	for _, f := range p.Functions {
		if l := j.linkOf(ctx, p, f); l != nil && decisions[f.Module] == nil && j.current(ctx, l, now) != nil {
			decisions[f.Module] = j.decide(p, l, j.current(ctx, l, now))
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	var swaps []journal.Swap
	final := p.FinalSwaps()
	issued, images, restarts := p.Swaps(p.Order), map[digest.Sum][]byte{}, map[int]restart{}
	for _, module := range slices.Sorted(maps.Keys(decisions)) {
		d := decisions[module]
		kept := lists.Without(final, func(s journal.Swap) bool { return s.Module != module || refusalOf(p, module, s.Image) != "" })
		cause := d.cause
		if len(d.swaps) > 0 {
			if cause = refusalOf(p, module, d.swaps[0].Image); cause == "" {
				cause = heldBack(d, decisions)
			}
		}
		if cause != "" {
			swaps, restarts[module] = append(swaps, kept...), restart{d.current.id(), cause}
			continue
		}
		// An edit that changes no code, such as a comment, loads nothing.
		if slices.EqualFunc(kept, d.swaps, func(a, b journal.Swap) bool { return a.Name == b.Name && a.Hash == b.Hash }) {
			swaps = append(swaps, kept...)
		} else if swaps = append(swaps, d.swaps...); len(d.swaps) > 0 {
			images[d.swaps[0].Image] = d.current.image.Data
		}
	}
	if !maps.Equal(restarts, readRestarts(p)) {
		text, _ := json.Marshal(restarts) // Plain data cannot fail.
		if err := filesys.ReplacePrivate(restartsFile(p), text); err != nil {
			return err
		}
	}
	if len(swaps)+len(issued) == 0 || reflect.DeepEqual(swaps, issued) {
		return nil
	}
	return p.Issue(swaps, images)
}

func (j *Judge) decide(p *journal.Process, l *link, current *build) *decision {
	state := digest.OfFields(current.id(), strconv.Itoa(j.index.Generation()), strconv.Itoa(len(p.Functions)), l.tried).Short()
	if d := l.decided; d != nil && d.state == state && (d.current == current || current.image == nil) {
		return d
	}
	d := &decision{current: current, state: state}
	d.swaps, d.cause = j.editOf(l, current).plan(p)
	if l.base != nil {
		d.edited = source.Edited(l.base.Sources, current.Sources)
		if current.image == nil {
			d.edited = slices.DeleteFunc(l.base.Sources.Paths(), func(path string) bool {
				text, _ := os.ReadFile(path) // One that is gone was edited.
				return source.SameTokens(text, l.base.Sources[path])
			})
		}
	}
	l.decided = d
	return d
}

// heldBack keeps one edit from reaching only some of a process's modules.
func heldBack(d *decision, all map[int]*decision) string {
	for _, module := range slices.Sorted(maps.Keys(all)) {
		other := all[module]
		if other.cause != "" && slices.ContainsFunc(other.edited, func(path string) bool { return slices.Contains(d.edited, path) }) {
			return "the same edit reaches " + other.current.source + ", where " + other.cause
		}
	}
	return ""
}

// refusalOf words why the observer did not use an image for a module, or returns "".
func refusalOf(p *journal.Process, module int, image digest.Sum) string {
	for _, r := range p.Refusals {
		f := p.Functions[r.Function]
		if f.Module != module || !slices.ContainsFunc(p.Swaps(r.Order), func(s journal.Swap) bool { return s.Module == module && s.Image == image }) {
			continue
		}
		name := gpubin.PlainName(gpubin.Symbol(f.Name))
		cause := map[journal.Cause]string{
			journal.CannotLoad:      "the driver cannot load the new " + name,
			journal.OtherParameters: "the layout of the parameters of " + name + " changed",
			journal.OtherAttributes: "the attributes of " + name + " cannot be carried over",
			journal.CannotCopyData:  "the __constant__ data of " + name + " cannot be kept in step with the old module's",
			journal.CannotLaunch:    "the driver refuses to launch the new " + name + " as the host launches the old",
		}[r.Cause]
		if r.Error != 0 {
			cause += " (" + errorName(p.Modules[module].API, r.Error) + ")"
		}
		return cause
	}
	return ""
}
