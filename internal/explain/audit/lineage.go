package audit

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// lineage is a kernel, as it is and as it was.
type lineage struct {
	*project.Kernel
	w          *workspace.Workspace
	loadsFound []string
	scanned    []string       // the files that the graph says it reads, where there is a graph
	earlier    *gpubin.Binary // see Follow

	history history.Kernel
	// fresh says that the last build is of today's sources. If not, trouble may say why.
	fresh   bool
	trouble string

	// These are found when first needed.
	codes    []*gpubin.Binary // of each build; nil where unreadable
	read     []string
	built    []*version
	commits  []*version
	compiled map[trialKey]*gpubin.Binary
}

// version is an earlier state of a kernel.
type version struct {
	name    string          // such as "build 3" or "git's HEAD"
	build   *history.Build  // nil for a commit
	code    *gpubin.Binary  // as it was built then, if it was
	changes sandbox.Changes // what its files held, where that differs from today
	// sameCommand says that it was built with today's command.
	sameCommand bool
	// next is why the build after it was made.
	next string
}

func newLineage(w *workspace.Workspace, k *project.Kernel) *lineage {
	return &lineage{Kernel: k, w: w, history: w.History.Kernel(k.Name), compiled: map[trialKey]*gpubin.Binary{}}
}

// stands takes in the kernel's state.
func (l *lineage) stands(k *model.Kernel) {
	l.fresh = k.State == model.Fresh && l.history.Last() != nil
	switch k.State {
	case model.Failed:
		l.trouble = "it does not compile"
	case model.Unavailable:
		l.trouble = k.Reason
	default:
	}
}

// accept takes in a check or a build.
func (l *lineage) accept(r *workspace.Report) {
	l.history, l.codes, l.read = r.History, nil, nil
	l.stands(&r.Kernel)
}

// allCode returns the code of each build, oldest first.
func (l *lineage) allCode() []*gpubin.Binary {
	for i := len(l.codes); i < len(l.history.Builds); i++ {
		code, _ := l.w.Code(l.Kernel, &l.history.Builds[i])
		l.codes = append(l.codes, code)
	}
	return l.codes
}

// lastCode returns the code of the last good build, or nil.
func (l *lineage) lastCode() *gpubin.Binary {
	if codes := l.allCode(); len(codes) > 0 {
		return codes[len(codes)-1]
	}
	return nil
}

// files lists the real paths of the project's files that the kernel reads.
func (l *lineage) files() []string {
	if l.read != nil {
		return l.read
	}
	if last := l.history.Last(); last != nil {
		in, _ := l.w.History.Inputs(last.Inputs)
		l.read = slices.Collect(maps.Keys(in.Sources))
	}
	for _, path := range l.scanned {
		if !l.fresh && filesys.Within(path, l.w.Root) {
			l.read = append(l.read, path)
		}
	}
	if l.Bundle == nil {
		l.read = append(l.read, l.source())
	}
	slices.Sort(l.read)
	l.read = slices.Compact(l.read)
	return l.read
}

func (l *lineage) source() string { return filesys.Real(l.Job.Source) }

// builds returns the builds before the last, newest first.
func (l *lineage) builds() []*version {
	all := l.history.Builds
	if l.built != nil || len(all) < 2 {
		return l.built
	}
	look, recipe := l.w.Engine.NewChecker(), l.w.Request(l.Kernel).Recipe()
	for i := len(all) - 2; i >= 0; i-- {
		in, _ := l.w.History.Inputs(all[i].Inputs)
		v := &version{
			name: fmt.Sprintf("build %d", all[i].Number), build: &all[i], code: l.allCode()[i], changes: sandbox.Changes{},
			sameCommand: slices.Equal(in.Recipe, recipe), next: all[i+1].Reason,
		}
		for path, blob := range in.Sources {
			if now, _ := look.Sum(path); now != blob.Sum {
				if text, err := l.w.History.Text(blob); err == nil {
					v.changes[path] = text
				}
			}
		}
		l.built = append(l.built, v)
	}
	return l.built
}

// buildAt returns the build that was the latest at a moment, or else the first. It is nil if that is the last.
func (l *lineage) buildAt(moment time.Time) *version {
	if last := l.history.Last(); last == nil || !last.Time.After(moment) {
		return nil
	}
	var found *version
	for _, found = range l.builds() {
		if !found.build.Time.After(moment) {
			break
		}
	}
	return found
}

// committed returns what git has of the kernel's files, where that differs from today.
func (l *lineage) committed(ctx context.Context) []*version {
	if l.commits == nil {
		l.commits = commitsOf(ctx, l.w.Root, l.files())
	}
	return l.commits
}

// lacks words what separates a version from today, such as "the edit at inc/c.h:3 (`return 2;`)".
func (l *lineage) lacks(v *version) string {
	var places []string
	for _, path := range slices.Sorted(maps.Keys(v.changes)) {
		if place := editIn(l.w.Show(path), v.changes[path], path); place != "" {
			places = append(places, place)
		}
	}
	switch {
	case len(places) > 1:
		return "the edits at " + places[0] + " and in " + model.Plural(len(places)-1, "other file")
	case len(places) == 1:
		return "the edit at " + places[0]
	case v.next != "":
		return "what came next: " + v.next
	}
	return "the edit"
}

// editIn names the first line at which a file's tokens differ from what they were. It is "" if they do not.
func editIn(shown string, was []byte, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return shown + " (removed)"
	}
	before, after := cpp.NewLexer(was), cpp.NewLexer(text)
	for {
		old, token := before.Next(), after.Next()
		switch {
		case token.Kind == cpp.EOF && old.Kind == cpp.EOF:
			return ""
		case token.Kind == cpp.EOF || bytes.IndexByte(text, 0) >= 0 && !bytes.Equal(token.Raw, old.Raw):
			return shown
		case token.Text() != old.Text():
			line, _, _ := bytes.Cut(text[bytes.LastIndexByte(text[:token.Offset], '\n')+1:], []byte("\n"))
			return fmt.Sprintf("%s:%d (`%.80s`)", shown, token.Line, strings.TrimSpace(strings.ToValidUTF8(strings.TrimPrefix(string(line), "\uFEFF"), "?")))
		}
	}
}
