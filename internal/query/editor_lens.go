package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/python"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/view"
)

// maxInstances is how many builds of one definition get a lens each. More share one.
const maxInstances = 3

// instance is one build of a definition: for one kernel, target and set of template arguments.
type instance struct {
	model.Delta
	kernel  *model.Kernel
	current bool   // it is of the saved text
	since   string // names the baseline; "" if there is none
	build   int    // see model.Lens.Since
}

// comparison identifies the functions of a kernel's result against a marked build.
type comparison struct {
	artifact string
	marked   cache.Blob
}

// addLenses puts the figures of each entry point on its definition. source may be nil.
func (c *composition) addLenses(f *file, reached []*model.Kernel, source *model.Source) {
	if f.definitions == nil && lang.IsPython(f.path) {
		f.definitions = python.Definitions(f.text)
	} else if f.definitions == nil {
		f.definitions = syntax.Parse(f.path, f.text).Definitions()
	}
	byLine := map[int][]instance{}
	for _, k := range reached {
		if k.State == model.Unavailable && k.Source == f.Name {
			f.Messages = append(f.Messages, model.Message{
				LineRange: model.LineRange{Line: 1, EndLine: 1}, Kind: model.NoticeMessage, Text: k.Name + " cannot be compiled here: " + k.Reason,
			})
		}
		for _, in := range c.instances(k, f) {
			if line, found := f.definitionOf(in, source); found {
				byLine[line] = append(byLine[line], in)
			}
		}
	}
	for _, line := range slices.Sorted(maps.Keys(byLine)) {
		all := byLine[line]
		current := lists.Keep(all, func(in instance) bool { return in.current })
		add := func(in instance, parts ...string) {
			text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
			f.Lenses = append(f.Lenses, model.Lens{Line: line, Text: text, Kernel: in.kernel.Name, Since: in.build})
		}
		switch {
		case len(current) == 0:
			add(all[0], waiting(all[0].kernel))
		case len(all) <= maxInstances:
			for _, in := range all {
				if in.current {
					add(in, slices.Concat([]string{labelAmong(in, all)}, figures(in), c.observed(f, []instance{in}))...)
				} else {
					add(in, labelAmong(in, all), waiting(in.kernel))
				}
			}
		default:
			changed := slices.IndexFunc(current, func(in instance) bool { return in.Change != model.Same })
			add(current[max(changed, 0)], append(ranges(current, len(all)), c.observed(f, current)...)...)
		}
	}
}

// instances compares a kernel's functions with its mark, if it has one, and else with its build before.
func (c *composition) instances(k *model.Kernel, f *file) (all []instance) {
	template := instance{kernel: k, current: k.State == model.Fresh && c.madeFrom(k, f)}
	deltas := k.Functions
	if slices.ContainsFunc(deltas, func(d model.Delta) bool { return d.Before != nil }) {
		template.since = "the build before"
	}
	if build, name := c.markOf(k); name != "" && template.current {
		if marked, found := c.since(k, build); found {
			deltas, template.since, template.build = marked, name, build.Number
		}
	}
	for _, d := range deltas {
		template.Delta = d
		if d.Change != model.Removed {
			all = append(all, template)
		}
	}
	return all
}

// definitionOf finds the line that defines a function. Where the file has several definitions
// of that name, only the line tables can tell, so it finds none without them.
func (f *file) definitionOf(in instance, source *model.Source) (line int, found bool) {
	candidates := f.definitions[gpubin.PlainName(in.Symbol)]
	if source != nil && source.Kernel == in.kernel.Name && len(source.Lines) == len(f.lines) {
		where := func(wanted func(model.SourceLine) bool) []model.LineRange {
			return lists.Keep(candidates, func(r model.LineRange) bool {
				return slices.ContainsFunc(source.Lines[r.Line-1:min(r.EndLine, len(source.Lines))], wanted)
			})
		}
		candidates = where(func(l model.SourceLine) bool { return l.State == model.LineActive || l.State == model.LineUnknown })
		own := where(func(l model.SourceLine) bool {
			return slices.ContainsFunc(l.Code, func(code model.LineCode) bool { return code.Symbol == in.Symbol || code.Function == in.Name })
		})
		// A definition that gave instructions, but none to this function, is a namesake.
		if len(own) > 0 || len(where(func(l model.SourceLine) bool { return len(l.Code) > 0 })) == len(candidates) {
			candidates = own
		}
	}
	if len(candidates) != 1 {
		return 0, false
	}
	return candidates[0].Line, true
}

// markOf returns the baseline that the dashboard has for a kernel, or else its build in the newest mark. name is "" if there is none.
func (c *composition) markOf(k *model.Kernel) (build history.Build, name string) {
	for _, mark := range c.marks {
		if marked, found := mark.Builds[k.Name]; found && mark.Name == model.BaselineMark(k.Name) {
			return marked, "the baseline"
		} else if found {
			build, name = marked, "mark "+mark.Name
		}
	}
	return build, name
}

// since compares the functions of a kernel's result with those of a marked build.
func (c *composition) since(k *model.Kernel, build history.Build) (deltas []model.Delta, found bool) {
	configured := c.ws.Kernel(k.Name)
	if configured == nil {
		return nil, false
	}
	key := comparison{k.Artifact, build.Artifact}
	if deltas, found = c.functions[key]; !found {
		deltas, found = c.previous.functions[key]
	}
	if !found {
		last := c.ws.History.Kernel(k.Name).Last()
		if last == nil || c.ws.Store.Path(last.Artifact) != k.Artifact {
			return nil, false
		}
		before, errBefore := baseline.Stored(c.ws, configured, &build)
		after, errAfter := baseline.Stored(c.ws, configured, last)
		if errBefore != nil || errAfter != nil {
			return nil, false
		}
		deltas = gpubin.Compare(before.Code, after.Code)
	}
	c.functions[key] = deltas
	return deltas, true
}

// waiting stands in for figures that are not those of the saved text.
func waiting(k *model.Kernel) string {
	switch k.State {
	case model.Failed:
		return "does not compile"
	case model.Stale:
		return "stale"
	default:
		return "compiling…"
	}
}

// labelAmong names what sets an instance apart from the others of its definition.
func labelAmong(in instance, all []instance) string {
	var parts []string
	names := gpubin.Labeler{}
	for _, other := range all {
		names.Add(other.Name)
	}
	for _, aspect := range []func(instance) string{
		func(in instance) string { return names.Brief(in.Name) },
		func(in instance) string { return in.kernel.Source },
		func(in instance) string { return strings.TrimPrefix(in.kernel.Name, in.kernel.Source) },
		func(in instance) string { return in.Arch },
	} {
		if slices.ContainsFunc(all, func(other instance) bool { return aspect(other) != aspect(in) }) {
			parts = append(parts, aspect(in))
		}
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// resource is a figure that a lens shows.
type resource struct {
	view.Resource
	unit string
	// zero is what to say of 0, where the format records registers.
	zero string
}

func resources() []resource {
	return []resource{{view.RegisterCount, " registers", ""}, {view.Spills, " bytes spilled", "no spills"}, {view.Occupancy, "% occupancy", ""}}
}

// word gives two values of a resource, such as "32 → 40 registers".
func (r resource) word(a int, between string, b int, recorded bool) string {
	switch {
	case a != b:
		return fmt.Sprintf("%d%s%d%s", a, between, b, r.unit)
	case a != 0:
		return fmt.Sprintf("%d%s", a, r.unit)
	case recorded:
		return r.zero
	}
	return ""
}

// figures words the resources of one instance, and whether its code changed. Some parts may be "".
func figures(in instance) (parts []string) {
	before := cmp.Or(in.Before, &in.Function)
	for _, r := range resources() {
		parts = append(parts, r.word(r.Of(before), " → ", r.Of(&in.Function), in.Registers > 0))
	}
	if in.Registers == 0 {
		parts = append(parts, resource{unit: " bytes of code", zero: "compiles"}.word(before.Size, " → ", in.Size, true))
	}
	if in.since != "" {
		parts = append(parts, map[model.Change]string{model.Same: "same code as ", model.Changed: "changed since ", model.Added: "new since "}[in.Change]+in.since)
	}
	return parts
}

// ranges sums up the current instances of a definition that has total.
func ranges(current []instance, total int) []string {
	parts := []string{model.Plural(total, "instance")}
	if len(current) < total {
		parts[0] = fmt.Sprintf("%d of %s built", len(current), parts[0])
	}
	for _, r := range resources() {
		values := lists.Map(current, func(in instance) int { return r.Of(&in.Function) })
		parts = append(parts, r.word(slices.Min(values), "–", slices.Max(values), current[0].Registers > 0))
	}
	compared := lists.Keep(current, func(in instance) bool { return in.since != "" })
	deltas := model.Differing(lists.Map(compared, func(in instance) model.Delta { return in.Delta }))
	if len(deltas) > 0 {
		parts = append(parts, "since "+compared[0].since+": "+gpubin.Summarize(deltas))
	} else if len(compared) == len(current) {
		parts = append(parts, "same code as "+compared[0].since)
	}
	return parts
}
