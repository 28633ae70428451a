package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// Publisher puts one result at its kernel's publish path.
type Publisher struct {
	ws *Workspace
	k  *project.Kernel
	r  *Report
}

// Publisher returns that of a kernel's report, whose state and reason it may change.
func (w *Workspace) Publisher(k *project.Kernel, r *Report) Publisher { return Publisher{w, k, r} }

// Publish renames a fresh kernel's artifact into its publish path, unless it is there.
// A kernel that cannot be published is failed, since its program would load old code.
// A bundle publishes its joined source, also where there is no compiler to check it.
func (pb Publisher) Publish(checker *engine.Checker) {
	k, r := pb.k, pb.r
	if !hasPayload(k, r) {
		return
	}
	p, err := pb.plan(checker.Sum)
	if err == nil && (!p.inPlace() || p.last.Origin != flagsOrigin(k) || !slices.Contains(p.last.Sums, p.want)) {
		err = pb.write()
	}
	pb.note(err)
}

// Check is Publish that only looks: a kernel is stale while its program would load other code.
func (pb Publisher) Check(checker *engine.Checker) {
	k, r := pb.k, pb.r
	if !hasPayload(k, r) {
		return
	}
	p, err := pb.plan(checker.Sum)
	if err != nil || p.inPlace() {
		pb.note(err)
	} else if r.Kernel.State == model.Fresh {
		r.Kernel.State, r.Kernel.Outcome, r.Kernel.Artifact = model.Stale, "", ""
		r.Kernel.Reason = pb.ws.Show(k.Publish) + " does not hold its current code; `kdev build` publishes it"
	}
}

// hasPayload reports whether there is something to publish.
func hasPayload(k *project.Kernel, r *Report) bool {
	uncompiled := k.Bundle != nil && k.Blocked == "" && r.Kernel.State == model.Unavailable
	return k.Publish != "" && (r.Kernel.State == model.Fresh || uncompiled)
}

// note puts the outcome into the kernel's report.
func (pb Publisher) note(err error) {
	k, r := pb.k, pb.r
	if err != nil {
		r.Kernel.State, r.Kernel.Reason = model.Failed, fmt.Sprintf("cannot publish %s: %v", pb.ws.Show(k.Publish), err)
	} else {
		r.Kernel.Published = pb.ws.Show(k.Publish)
	}
}

// publication is a write that kdev may make.
type publication struct {
	target      string // the real path
	want, there digest.Sum
	text        []byte // a bundle's joined source
	last        receipt
}

func (p publication) inPlace() bool { return p.there == p.want }

// plan looks at a kernel's publish path. Its error says why kdev must leave that alone.
func (pb Publisher) plan(hash func(string) (digest.Sum, error)) (p publication, err error) {
	k, r := pb.k, pb.r
	p.want = r.Result.Artifact.Sum
	if k.Bundle != nil {
		if p.text, err = k.Bundle.Text(); err != nil {
			return p, err
		}
		p.want = digest.Of(p.text)
	}
	if p.target, err = pb.ws.Project.PublishTarget(k); err != nil {
		return p, err
	}
	if p.last, err = pb.receiptFile(p.target).Load(); err != nil {
		return p, err
	}
	var exists bool
	if p.there, exists, err = contentAt(p.target, hash); err != nil {
		return p, err
	}
	if err := pb.checkGuess(p.last, exists); err != nil || !exists || p.inPlace() {
		return p, err
	}
	return p, checkReplaceable(k, p.target, p.there, p.last, r.History.Builds)
}

// write plans again, under a lock and from the file's bytes, and then writes.
func (pb Publisher) write() error {
	k, r := pb.k, pb.r
	if lock, err := pb.ws.Store.Lock(context.Background(), cache.Key(digest.OfFields("publish", k.Publish)), nil); err == nil {
		defer lock.Unlock()
	}
	p, err := pb.plan(digest.OfFile)
	if err != nil {
		return err
	}
	// Another process may already have published the result of a newer save.
	if r.Result.Record != nil && pb.ws.Engine.NewChecker().Compare(r.Result.Record.Inside, k.Job.Command).Level == record.Changed {
		return nil
	}
	next := receipt{Sums: []digest.Sum{p.want}, Origin: flagsOrigin(k)}
	if !p.inPlace() && slices.Contains(p.last.Sums, p.there) {
		next.Sums = append(next.Sums, p.there)
	}
	err = pb.receiptFile(p.target).Save(next)
	if p.inPlace() {
		return nil // The file is right, and the next check tries the receipt again.
	} else if err != nil {
		return err
	}
	data := p.text
	if k.Bundle == nil {
		if data, err = pb.ws.Store.ReadBlob(r.Result.Artifact); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(p.target), 0o777); err != nil {
		return err
	}
	return renameio.WriteFile(p.target, data, 0o666, renameio.WithTempDir(filepath.Dir(p.target)))
}
