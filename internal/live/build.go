package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/triton"
)

// buildKey names a build that has been read: its artifact, its target and its inputs.
type buildKey struct {
	artifact, inputs digest.Sum
	unit             string
}

// maxBuilds bounds the builds that are kept in memory.
const maxBuilds = 64

func (j *Judge) remember(key buildKey, b *build) *build {
	if len(j.builds) >= maxBuilds {
		clear(j.builds)
	}
	j.builds[key] = b
	return b
}

// compile gives the result of a kernel's command, or of one derived from it. Only the first joins the history.
func (j *Judge) compile(ctx context.Context, k *project.Kernel, derived *toolchain.Job) (*engine.Result, error) {
	if described := j.ws.Builder().Describe(k); described.State == model.Unavailable {
		return nil, errors.New(described.Reason)
	}
	if derived != nil {
		other := *k
		other.Job = derived
		return j.ws.Engine.Build(ctx, j.ws.Request(&other))
	}
	if found := j.ws.Engine.NewChecker().Check(j.ws.Request(k)); found.Status != engine.Missing {
		return found, nil
	} else if j.effort == Follow {
		return nil, errors.New("it is not built yet")
	} else if j.beforeCompile != nil {
		j.beforeCompile()
	}
	report, err := j.ws.Builder().Build(ctx, k, j.ws.Request(k), nil)
	if err != nil {
		return nil, err
	}
	return report.Result, nil
}

// fail notes why a result has no image, and reports whether that is so.
func (b *build) fail(j *Judge, k *project.Kernel, result *engine.Result, err error) bool {
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		b.failure = "kdev had not finished compiling " + b.source + "; `kdev ps` waits for that"
	case err != nil:
		b.failure = "kdev cannot compile " + b.source + ": " + err.Error()
	case result.Status != engine.Good:
		b.failure, b.broken = "the build of "+b.source+" failed", true
		diagnostics := j.ws.Results().Diagnostics(k, result.Log())
		if i := slices.IndexFunc(diagnostics, func(d model.Diagnostic) bool { return d.Severity == model.Error }); i >= 0 {
			b.failure += ": " + diagnostics[i].String()
		}
	}
	return b.failure != ""
}

// inputsOf reads the sources that a record names. It reports false if one has changed since.
func (j *Judge) inputsOf(k *project.Kernel, result *engine.Result) (capture.Inputs, bool) {
	in := j.describeInputs(k, result.Host, result.Record)
	for _, f := range result.Record.Inside {
		if f.Kind != record.Source {
			continue
		}
		text, err := os.ReadFile(f.Path)
		if err != nil {
			return in, false
		}
		in.Sources[filesys.Real(f.Path)] = text
	}
	// A record also holds after an edit of comments, so the engine is asked, and not the hashes.
	again := j.ws.Engine.NewChecker().Compare(result.Record.Inside, k.Job.Command)
	return in, again.Level <= record.Cosmetic
}

func (j *Judge) describeInputs(k *project.Kernel, host digest.Sum, rec *record.Record) capture.Inputs {
	in := capture.Inputs{Sources: source.Tree{}, Host: host, Recipe: digest.OfFields(j.ws.Request(k).Recipe()...)}
	if host.IsZero() && rec != nil {
		in.Outside = map[string]digest.Sum{}
		for _, f := range rec.Outside {
			if f.Kind == record.Source {
				in.Outside[f.Path] = f.Sum
			}
		}
	}
	return in
}

// keep stores files where recorded commands keep their sources, and returns their folder.
func keep(stateDir string, files map[string][]byte) (string, error) {
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(stateDir, "tmp")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for name, text := range files {
		if !filepath.IsLocal(name) {
			return "", errors.New("the header " + name + " has no plain name")
		}
		if err := filesys.ReplacePrivate(filepath.Join(dir, name), text); err != nil {
			return "", err
		}
	}
	return recorded.Keep(stateDir, dir, slices.Collect(maps.Keys(files)))
}

// isOwn reports whether a file is the project's, and not a package's that is installed inside it.
func (j *Judge) isOwn(path string) bool {
	return filesys.Within(path, j.ws.Root) && !strings.Contains(path, "/site-packages/") && !filesys.Within(path, j.ws.Store.Dir())
}

// build is what a module's source gives at one moment.
type build struct {
	capture.Inputs
	kernel, source string // as they are shown
	origin         model.Origin
	guessed        bool
	// spelled is the part of the source that the program made itself, and no file holds.
	spelled []byte
	kept    string // the file in which kdev keeps that part, if any
	// image is nil if there is none. failure then says why, and broken whether the source is at fault.
	image   *gpubin.Image
	failure string
	broken  bool

	outline *source.Outline
	// recorded is set for a Triton kernel.
	recorded *triton.Recorded
}

// id changes with the code, or with the reason that there is none.
func (b *build) id() string {
	fields := []string{b.failure}
	if b.image != nil {
		for symbol, entry := range b.image.Entries {
			fields = append(fields, symbol+entry.Hash.String())
		}
	}
	slices.Sort(fields)
	return digest.OfFields(fields...).Short()
}

// imageSum names the build's image.
func (b *build) imageSum() digest.Sum { return digest.Of(b.image.Data) }

// ambiguous is the build of a module whose possible sources have come to differ.
func (b *build) ambiguous(rival string) *build {
	failure := fmt.Sprintf("%s and %s both gave the running code and now differ, so kdev cannot tell which is the program's; list the other under exclude in kdev.toml", b.kernel, rival)
	return &build{Inputs: b.Inputs, kernel: b.kernel, source: b.source, failure: failure}
}

// defines reports whether a build has a function of a symbol's name. Without an image, its source has to show it.
func (b *build) defines(symbol string) bool {
	name := gpubin.PlainName(symbol)
	if b.image == nil {
		return slices.ContainsFunc(b.Sources.Paths(), func(path string) bool { return slices.Contains(source.Entries(b.Sources[path]), name) })
	}
	for other := range b.image.Entries {
		if gpubin.PlainName(other) == name {
			return true
		}
	}
	return false
}
