package query

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
)

const (
	// maxFileSize is past any source that people read; larger files are data.
	maxFileSize = 8 << 20
	// maxPending bounds the questions that one editor has under way, however many files it has open.
	maxPending = 2
	// maxSurveyed bounds the kernels that are preprocessed to dim one file. A file that more of them read is not dimmed.
	maxSurveyed = 32
	// slowCompile is the compile time from which line tables, which cost a second compile, wait for the first hover.
	slowCompile = 10 * time.Second
)

// Editor composes what one editor shows. It is for one goroutine.
type Editor struct {
	service *Service
	// last is the previous composition, which lends the next one what has not changed.
	last *composition
}

// Editor starts a series of compositions.
func (s *Service) Editor() *Editor { return &Editor{service: s, last: &composition{}} }

// composition is the state of one call of Annotate.
type composition struct {
	*Service
	*model.Snapshot
	ws       *workspace.Workspace
	previous *composition
	marks    []history.Mark // oldest first
	pending  int            // questions under way

	files     map[string]*file // nil for one that cannot be read
	inputSets map[digest.Sum]history.Inputs
	functions map[comparison][]model.Delta
	times     map[string][]model.Timing // by kernel
	placed    map[placement]bool
}

// file is one content of a file, and what is said of it.
type file struct {
	*content
	model.Annotated
	path string
	open bool
}

type content struct {
	text        []byte
	sum         digest.Sum
	lines       []string
	definitions map[string][]model.LineRange // nil until they are needed
}

// Annotate returns what is known now of the saved files, and starts work on what is not. It never waits for a compiler.
// Call it again after a new snapshot or Service.Answered, and every few seconds while the answers are wanted.
func (e *Editor) Annotate(snapshot *model.Snapshot, interest model.Interest) model.Annotations {
	c := &composition{
		Service: e.service, Snapshot: snapshot, ws: e.service.loop.Workspace(), previous: e.last,
		files: map[string]*file{}, inputSets: map[digest.Sum]history.Inputs{}, functions: map[comparison][]model.Delta{},
		times: map[string][]model.Timing{}, placed: map[placement]bool{},
	}
	c.marks, _ = c.ws.History.Marks() // Without them, the build before is the baseline.
	all := model.Annotations{Format: model.EditorFormat, Interest: interest.Number, Files: map[string]model.Annotated{}}
	all.Problems = c.addDiagnostics()
	for _, open := range interest.Files {
		if f := c.files[open.Path]; f != nil || c.concerns(open.Path) {
			c.annotateOpen(open)
		}
	}
	for path, f := range c.files {
		if f == nil || !f.open && len(f.Messages) == 0 {
			continue
		}
		f.Lines = f.linesToSend()
		all.Files[path] = f.Annotated
	}
	c.previous, e.last = nil, c
	return all
}

// linesToSend leaves out the lines of a closed file that have no message.
func (f *file) linesToSend() []string {
	if f.open {
		return f.lines
	}
	lines := make([]string, len(f.lines))
	for _, m := range f.Messages {
		if m.Line <= len(lines) {
			lines[m.Line-1] = f.lines[m.Line-1]
		}
	}
	return lines
}

// concerns reports whether some kernel reads a file, or its name says that one should.
func (c *composition) concerns(path string) bool {
	return c.ws.Graph.Has(path) || lang.IsDeviceSource(path) && filesys.Within(path, c.Root)
}

// file reads a file once for each composition. It is nil for one that cannot be read.
func (c *composition) file(path string) *file {
	if f, read := c.files[path]; read {
		return f
	}
	c.files[path] = nil
	text, _, err := filesys.ReadAtMost(path, maxFileSize)
	if err != nil {
		return nil
	}
	f := &file{path: path, Annotated: model.Annotated{Name: c.ws.Show(path)}}
	if old, sum := c.previous.files[path], digest.Of(text); old != nil && old.sum == sum {
		f.content = old.content
	} else {
		f.content = &content{text: text, sum: sum, lines: model.SplitLines(text)}
	}
	c.files[path] = f
	return f
}

// madeFrom reports whether a kernel's result is of this content of the file. The loop learns of a save a moment after the disk.
func (c *composition) madeFrom(k *model.Kernel, f *file) bool {
	inputs, known := c.inputSets[k.Inputs]
	if !known {
		if inputs, known = c.previous.inputSets[k.Inputs]; !known {
			inputs, _ = c.ws.History.Inputs(k.Inputs) // It has no texts from outside the project either.
		}
		c.inputSets[k.Inputs] = inputs
	}
	text, kept := inputs.Sources[f.path]
	return !kept || text.Sum == f.sum
}

// readersOf returns the kernels that read a file. The first stands for it: its own kernel, or else one that the user pinned, or one that is built.
func (c *composition) readersOf(f *file) (reached []*model.Kernel) {
	for _, name := range c.ws.Finder().Affected(f.path) {
		if k := c.Kernel(name); k != nil {
			reached = append(reached, k)
		}
	}
	rank := func(k *model.Kernel) int {
		usable := k.State != model.Unavailable
		return slices.Index([]bool{usable && k.Source == f.Name, usable && k.Pinned, k.Usual > 0, usable, true}, true)
	}
	slices.SortStableFunc(reached, func(a, b *model.Kernel) int { return cmp.Compare(rank(a), rank(b)) })
	return reached
}

// wasSaved reports whether this server has seen a save of a file.
func (c *composition) wasSaved(f *file) bool {
	return slices.ContainsFunc(c.Saves, func(s *model.Save) bool {
		return !s.Start && !s.Time.Before(c.Started) && slices.Contains(s.Files, f.Name)
	})
}

func (c *composition) annotateOpen(open model.OpenFile) {
	f := c.file(open.Path)
	if f == nil || f.open {
		return
	}
	f.open = true
	reached := c.readersOf(f)
	if old := c.previous.files[f.path]; len(reached) == 0 && (old == nil || old.sum != f.sum) {
		c.ws.History.See(f.path) // No build keeps this file's versions, and its next edit needs a baseline.
	}
	// The user's own builds come first. A verdict must also wait until the loop has seen this content.
	ready := !c.Paused && !slices.ContainsFunc(reached, func(k *model.Kernel) bool { return view.Busy(k) || hasResult(k) && !c.madeFrom(k, f) })
	if open.Saved || c.wasSaved(f) {
		c.addHints(f, reached, ready)
	}
	var source *model.Source
	var skipped []model.Skipped
	if len(reached) > 0 {
		k := reached[0]
		f.Kernel = k.Name
		if len(reached) <= maxSurveyed {
			skipped, _ = ask(c, f, c.skippedIn(f.path, reached), ready, false)
		}
		if k.State != model.Unavailable {
			wanted := ready && k.Usual < slowCompile && (k.State == model.Fresh || k.State == model.Stale && k.Source == f.Name)
			hovered := open.Hover > 0 && !c.Paused && !view.Busy(k)
			source, _ = ask(c, f, c.sourceOf(f.path, k), wanted, hovered)
		}
	}
	for _, run := range skipped {
		f.Messages = append(f.Messages, model.Message{LineRange: run.LineRange, Kind: model.SkippedMessage, Text: "no kernel compiles this: " + run.Cause})
	}
	c.addLenses(f, reached, source)
	if open.Hover > 0 && open.Hover <= len(f.lines) {
		f.Hover = c.hover(f, open.Hover, reached, source, skipped)
	}
}

// ask returns the answer for this content of a file, or else the zero value with an error or neither.
// It starts the work if that is urgent, or is wanted and there is room.
func ask[T any](c *composition, f *file, q question[T], wanted, urgent bool) (value T, err error) {
	if !q.started() && !urgent && (!wanted || c.pending >= maxPending) {
		return value, nil
	}
	answer := q.ask(c.run, 0)
	if answer.Pending {
		c.pending++
		return value, nil
	}
	// The question's version is of the disk after f was read, so a save may have come between.
	if text, err := os.ReadFile(f.path); err != nil || digest.Of(text) != f.sum {
		return value, nil
	}
	return answer.Value, answer.Err
}

// addHints marks the regions of a file's last edit that had no effect.
func (c *composition) addHints(f *file, reached []*model.Kernel, ready bool) {
	// "No effect" must hold for every kernel, and a hint is not worth building those that a save left stale.
	if slices.ContainsFunc(reached, func(k *model.Kernel) bool { return k.State == model.Stale }) {
		return
	}
	report, _ := ask(c, f, c.whyEdit(f.path, reached, c.Snapshot), ready, false)
	if report == nil {
		return
	}
	regions := report.Regions
	if len(regions) == 0 && lostEdit(report.Verdict) {
		regions = []model.Region{c.editedLines(f)}
		regions[0].Explanation = report.Explanation
	}
	for _, r := range regions {
		if !lostEdit(r.Verdict) {
			continue
		}
		last := max(len(f.lines), 1)
		m := model.Message{LineRange: model.LineRange{Line: min(max(r.Line, 1), last), EndLine: min(max(r.EndLine, r.Line, 1), last)}}
		m.Kind, m.Verdict, m.Text = model.NoEffectMessage, r.Verdict, "no effect: "+r.Summary
		if r.Fix != "" && r.Verdict != model.WhyCommentOnly {
			m.Text += "\nfix: " + r.Fix
		}
		f.Messages = append(f.Messages, m)
	}
}

// lostEdit reports whether a verdict says that an edit did not reach the program, for a cause that no compiler reports.
func lostEdit(v model.Verdict) bool {
	return !slices.Contains([]model.Verdict{"", model.WhyEffective, model.WhyUnknown, model.WhyUnchanged, model.WhyCompileFailed}, v)
}

// editedLines spans all that differs from the file's version before, or is its first line.
func (c *composition) editedLines(f *file) model.Region {
	version, found := c.ws.History.Baseline(f.path, f.sum)
	text, err := c.ws.History.Text(version.Text)
	if !found || err != nil {
		return model.Region{Line: 1, EndLine: 1}
	}
	before, first, end := model.SplitLines(text), 0, len(f.lines)
	for first < min(len(before), end) && before[first] == f.lines[first] {
		first++
	}
	for i := len(before); i > first && end > first && before[i-1] == f.lines[end-1]; i-- {
		end--
	}
	return model.Region{Line: first + 1, EndLine: end}
}
