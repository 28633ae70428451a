package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

const (
	// pulse is how often a node shows that it lives.
	pulse = 2 * time.Second
	// maxLag is twice the longest that NFS trusts what it has cached, by default.
	maxLag = 2 * time.Minute
	// nodeCacheLimit holds a few precompiled headers and some hundred results.
	nodeCacheLimit = 1 << 30
)

// node is the side of a job that runs on the cluster.
type node struct {
	manifest cache.Ref // of the order's command
	sender
	*order
	host    string
	store   *cache.Store
	replies chan parcel
	owed    int // the replies still to come. They come in the order of the asks
}

// NodeMain does the one compile that arrives on in. It stops when in ends, so that it never
// outlives the kdev that sent it.
func NodeMain(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	host, _ := os.Hostname()
	n := &node{sender: sender{to: out}, host: cmp.Or(host, "without a name"), replies: make(chan parcel, 1)}
	n.send(message{Host: n.host})
	from := bufio.NewReader(in)
	first, _ := receive(from)
	if n.order = first.Order; n.order == nil {
		return errors.New("the node got no order: exec must pass standard input on, to the same version of kdev")
	}
	go func() {
		defer cancel()
		for m, err := receive(from); err == nil && m.Reply != nil; m, err = receive(from) {
			n.replies <- *m.Reply
		}
	}()
	go n.showLife(ctx)
	d, err := n.compile(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		d = &delivery{Refusal: err.Error()}
	}
	n.send(message{Result: d})
	if d.Compiled {
		n.store.Sweep()
		n.store.MaybeGC(nodeCacheLimit)
	}
	return nil
}

func (n *node) showLife(ctx context.Context) {
	for tick := time.Tick(pulse); ; {
		select {
		case <-tick:
			n.send(message{})
		case <-ctx.Done():
			return
		}
	}
}

func (n *node) compile(ctx context.Context) (*delivery, error) {
	if err := n.openStore(); err != nil {
		return nil, fmt.Errorf("has no folder to work in: %w", err)
	}
	e := engine.New(n.store)
	if err := n.checkInputs(e); err != nil {
		return nil, err
	}
	req, err := n.request()
	if err != nil {
		return nil, err
	}
	// No file status is trusted here, and the list that goes home holds this record alone.
	n.manifest = req.Refs(cache.Key{})[0]
	_ = n.store.Delete(n.manifest.Kind, n.manifest.Key) // Build reports a cache that cannot be written.
	result, err := e.Build(ctx, req)
	switch {
	case err != nil:
		return nil, fmt.Errorf("could not compile: %w", err)
	case result.Status == engine.Missing || result.Unproven != "":
		return nil, fmt.Errorf("could not prove a result: %s", cmp.Or(result.Unproven, result.Reason))
	case result.Key == cache.Key{}:
		return nil, errors.New("failed in a way that may not be the source's fault")
	}
	if err := n.checkSettled(result.Record); err != nil {
		return nil, err
	}
	d := &delivery{Compiled: result.Outcome == model.Compiled, Key: result.Key}
	if d.Manifest, err = pack(n.store, n.manifest); err == nil {
		d.Result, err = pack(n.store, cache.Ref{Kind: cache.Result, Key: result.Key})
	}
	if err != nil {
		return nil, fmt.Errorf("lost its result: %w", err)
	}
	return d, nil
}

// openStore gives the node a cache of its own, on its own disk: what it holds has not been checked at home.
func (n *node) openStore() (err error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("kdev-%d-%s", os.Getuid(), n.host))
	_ = os.Mkdir(dir, 0o700) // An earlier job may have made it.
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return fmt.Errorf("%s is not private; remove it, or set TMPDIR", dir)
	}
	n.store, err = cache.Open(dir)
	return err
}

// checkInputs comes before the compiler reads anything. The record alone would miss a file that
// a lagging file system brings up to date between the compiler's read and kdev's.
func (n *node) checkInputs(e *engine.Engine) error {
	checker := e.NewChecker()
	for _, path := range slices.Sorted(maps.Keys(n.Inputs)) {
		if sum, _ := checker.Sum(path); sum == n.Inputs[path] {
			continue
		}
		_, _ = os.ReadDir(filepath.Dir(path)) // Opening a folder makes NFS ask for its names again.
		checker = e.NewChecker()
		if sum, _ := checker.Sum(path); sum == (digest.Sum{}) {
			return fmt.Errorf("cannot read %s", record.Show(n.Places.Root, path))
		} else if sum != n.Inputs[path] {
			return fmt.Errorf("sees another version of %s", record.Show(n.Places.Root, path))
		}
	}
	return nil
}

// checkSettled covers the project's files that checkInputs did not know of.
func (n *node) checkSettled(rec *record.Record) error {
	for _, f := range rec.Inside {
		if !f.IsFile() || time.Since(time.Unix(0, f.Stamp.Changed)) > maxLag {
			continue
		}
		if real, _ := filepath.EvalSymlinks(f.Path); n.Inputs[f.Path] != f.Sum && n.Inputs[real] != f.Sum {
			return fmt.Errorf("cannot be sure that it read the latest %s", record.Show(n.Places.Root, f.Path))
		}
	}
	return nil
}

func (n *node) request() (engine.Request, error) {
	all := families.All()
	i := slices.IndexFunc(all, func(f toolchain.Family) bool { return f.Info().Name == n.Family })
	if i < 0 {
		return engine.Request{}, fmt.Errorf("runs a kdev that does not know %s", n.Family)
	}
	n.Command.Env = append(n.Command.Env, "TMPDIR="+os.TempDir())
	job, err := all[i].Parse(n.Command)
	if err != nil {
		return engine.Request{}, fmt.Errorf("cannot read the command: %w", err)
	}
	req := engine.Request{
		Job: job, Paths: n.Places, Deps: n.Deps, Force: n.Force, Timeout: n.Timeout,
		OnlyProvable: true, Shared: n, Live: n, Parallel: runtime.GOMAXPROCS(0),
	}
	recipe := req.Recipe()
	for i, line := range n.Recipe {
		if i >= len(recipe) || recipe[i] != line {
			return req, fmt.Errorf("would not use the same %s", line)
		}
	}
	return req, nil
}

// Write streams the compiler's output home.
func (n *node) Write(text []byte) (int, error) {
	n.send(message{Log: text})
	return len(text), nil
}

// Name implements engine.Shared.
func (*node) Name() string { return "home" }

// Fetch implements engine.Shared, so that an edit which leaves the tokens alone costs no compile here either.
func (n *node) Fetch(ctx context.Context, kind cache.Kind, key cache.Key) (cache.Entry, bool) {
	ref := cache.Ref{Kind: kind, Key: key}
	if ref == n.manifest {
		return cache.Entry{}, false
	}
	n.send(message{Ask: &ref})
	// An attempt that was cancelled leaves its reply behind, which is another key's entry.
	var p parcel
	for n.owed++; n.owed > 0; n.owed-- {
		select {
		case p = <-n.replies:
		case <-ctx.Done():
			return cache.Entry{}, false
		}
	}
	if p.Entry.Data == nil || p.unpack(n.store) != nil {
		return cache.Entry{}, false
	}
	return p.Entry, true
}

// Offer implements engine.Shared. The delivery does its work.
func (*node) Offer(cache.Kind, cache.Key, cache.Entry) {}
