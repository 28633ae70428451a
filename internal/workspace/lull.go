package workspace

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/trust"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/gpu"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// lullLifetime bounds what no file shows, such as a recorded command's age.
const lullLifetime = time.Hour

// Lull lets a command that found nothing to do say so again without loading the project, for as
// long as nothing that it looked at has changed.
type Lull struct {
	options  Options
	path     string
	question digest.Sum
	began    time.Time
	sealer   *record.Sealer
	covered  sync.Map // the artifacts that the sealer vouches for, by kernel
}

// Answer is what a command printed and counted.
type Answer struct {
	Stdout, Stderr []byte
	Tally          engine.Tally
}

// storedLull needs no version, since its question names the program that wrote it.
type storedLull struct {
	Question  digest.Sum
	Began     time.Time
	GPUs      string // "" if they chose no target
	Variables map[string]string
	Seal      record.Seal
	Answer
}

func lullFolder(stateDir string) string { return filepath.Join(stateDir, "lulls") }

// NewLull is called before the project is opened. name is a file name for the form of the command.
func NewLull(opts Options, name string) *Lull {
	program, _ := os.Executable()
	l := &Lull{options: opts, path: filepath.Join(lullFolder(StateDir(opts.Store, opts.Root)), name), began: time.Now(), sealer: record.NewSealer()}
	getenv := toolchain.Command{Env: opts.Env}.Getenv
	l.question = digest.OfFields(slices.Concat([]string{program, getenv("PATH"), getenv("HOME"), getenv("XDG_STATE_HOME"), getenv(trust.Variable)}, opts.Arch, record.HashVariables(opts.Env))...)
	l.sealer.AddPaths(append(filepath.SplitList(getenv("PATH")), program)...) // A better compiler may be installed.
	return l
}

// Recall returns the stored answer, if it still holds.
func (l *Lull) Recall() (Answer, bool) {
	var s storedLull
	data, _ := os.ReadFile(l.path) // None is stored.
	sum, payload := data[:min(len(data), len(digest.Sum{}))], data[min(len(data), len(digest.Sum{})):]
	if want := digest.Of(payload); !bytes.Equal(sum, want[:]) || gob.NewDecoder(bytes.NewReader(payload)).Decode(&s) != nil {
		return Answer{}, false
	}
	return s.Answer, s.Question == l.question && time.Since(s.Began) < lullLifetime && l.options.Agrees(s.Variables) &&
		engine.New(l.options.Store).NewChecker().Unbroken(s.Seal) && (s.GPUs == "" || s.GPUs == fmt.Sprint(l.options.detect()))
}

func (o Options) detect() []model.Device {
	return gpu.DetectCached(context.Background(), o.Env, o.Store.StateDir("gpu"))
}

// witness covers a result that Check found.
func (l *Lull) witness(k *project.Kernel, r *Report) {
	if l != nil && r.Result.Record != nil {
		l.sealer.AddRecord(r.Result.Record, k.Job.Command)
		l.covered.Store(k.Name, l.options.Store.Path(r.Result.Artifact))
	}
}

// Keep stores an answer if nothing was to be done, and nothing was changing. w must have been
// opened with this Lull, and have checked all the kernels. It uses Graph.
func (l *Lull) Keep(w *Workspace, status *model.Status, answer Answer) {
	for _, k := range status.Kernels {
		kernel := w.Kernel(k.Name)
		artifact, _ := l.covered.Load(k.Name)
		hit := k.State == model.Fresh && k.Outcome == model.Hit && artifact == k.Artifact
		if !hit && (kernel.Job.Program != "" || kernel.Publish != "") || len(kernel.Loads) > 0 || kernel.Job.Native {
			return
		}
		l.sealer.AddPaths(k.Artifact, kernel.Publish)
	}
	if len(status.Generators) > 0 || slices.ContainsFunc(status.Notices, func(n model.Notice) bool { return n.Problem }) {
		return
	}
	l.sealer.AddPaths(append(w.Project.Observed(), w.pinsFile())...)
	s, sealed := storedLull{Question: l.question, Began: l.began, Variables: status.Variables, Answer: answer}, false
	if s.Seal, sealed = l.sealer.Seal(l.began); !sealed {
		return
	}
	if slices.ContainsFunc(w.Project.Targets, func(t model.Target) bool { return t.From == model.FromGPU || t.From == model.FromDefault }) {
		s.GPUs = fmt.Sprint(w.Devices())
	}
	var payload bytes.Buffer
	if gob.NewEncoder(&payload).Encode(s) == nil && os.MkdirAll(filepath.Dir(l.path), 0o700) == nil {
		sum := digest.Of(payload.Bytes())
		_ = renameio.WriteFile(l.path, append(sum[:], payload.Bytes()...), 0o600) // Without it, the next call takes the long way.
	}
}

// endLulls follows a forced compile, which can change an answer without changing an input.
func (w *Workspace) endLulls() { _ = os.RemoveAll(lullFolder(w.StateDir)) }
