package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

const (
	// defaultPatience is about one small compile: a longer wait cannot pay.
	defaultPatience = 2 * time.Second
	// uploadPatience multiplies it. No compile waits for an upload, and the system buffers megabytes of one.
	uploadPatience = 3
	// transfers bounds the entries that are uploaded at once, and the blobs of one entry that move at once.
	transfers = 4

	// These bound the memory that a server can make kdev spend.
	maxActionSize = 1 << 20
	maxBlobSize   = 1 << 30
)

// CacheOptions says which server a Cache uses, and how.
type CacheOptions struct {
	Store  *cache.Store
	Config config.Remote
	Env    []string
	// Brief is for one of many short processes: a fault that one meets spares the others for a while.
	Brief bool
	// Patience is how long the server may stay silent. 0 is the default.
	Patience time.Duration
}

// Cache is an engine.Shared on an HTTP server. It is safe for concurrent use, and runs nothing while idle.
type Cache struct {
	store    *cache.Store
	client   *client
	health   *health
	readOnly bool
	patience time.Duration

	turns   chan struct{}
	mu      sync.Mutex
	pending map[chan struct{}]context.CancelCauseFunc // by a channel that the upload's end closes
}

// NewCache returns nil if the configuration names no server.
func NewCache(o CacheOptions) *Cache {
	base, err := url.Parse(o.Config.Cache)
	if err != nil || base.Host == "" {
		return nil
	}
	getenv := toolchain.Command{Env: o.Env}.Getenv
	readOnly, memory := o.Config.ReadOnly, ""
	if value := getenv(readOnlyVariable); value != "" {
		readOnly = value != "0" && value != "false"
	}
	if o.Brief {
		memory = o.Store.StateDir("remote/" + digest.OfFields(o.Config.Cache).Short())
	}
	base.Path = cmp.Or(base.Path, "/")
	return &Cache{
		store: o.Store, client: newClient(base, getenv), health: newHealth(base.Host, memory), readOnly: readOnly,
		patience: cmp.Or(o.Patience, defaultPatience), turns: make(chan struct{}, transfers), pending: map[chan struct{}]context.CancelCauseFunc{},
	}
}

// Name implements engine.Shared.
func (*Cache) Name() string { return "shared cache" }

// Notice says what is wrong with the server, or is "".
func (c *Cache) Notice() string {
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	if c.client.withheld {
		return strings.TrimSuffix("your credentials are not sent to "+c.health.host+" over plain HTTP; use an https address in kdev.toml; "+c.health.notice, "; ")
	}
	return c.health.notice
}

// OnNotice has changed called whenever Notice changes. It must not block, or call the cache.
func (c *Cache) OnNotice(changed func()) {
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	c.health.changed = changed
}

// Fetch implements engine.Shared.
func (c *Cache) Fetch(ctx context.Context, kind cache.Kind, key cache.Key) (cache.Entry, bool) {
	if !c.health.allows(download) {
		return cache.Entry{}, false
	}
	entry, err := c.download(ctx, cache.Ref{Kind: kind, Key: key})
	if _, ours := errors.AsType[*cache.WriteError](err); !ours && ctx.Err() == nil {
		c.health.note(download, err)
	}
	if err != nil {
		return cache.Entry{}, false
	}
	return entry, true
}

func (c *Cache) download(ctx context.Context, ref cache.Ref) (cache.Entry, error) {
	message, err := c.client.get(ctx, actionPath(ref), maxActionSize, c.patience)
	if err != nil {
		return cache.Entry{}, err
	}
	a, ok := decodeAction(ref, message)
	entry := cache.Entry{Data: a.Data}
	for _, o := range a.Files {
		entry.Blobs = append(entry.Blobs, o.Blob)
	}
	if !ok || !engine.Portable(ref.Kind, entry) {
		return entry, errDamaged
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, o := range a.Files {
		group.Go(func() error { return c.downloadBlob(ctx, o) })
	}
	return entry, group.Wait()
}

func (c *Cache) downloadBlob(ctx context.Context, o output) error {
	if c.store.CheckBlob(o.Blob) == nil {
		return nil
	}
	data, err := c.client.get(ctx, o.path(), o.Size, c.patience)
	if err != nil {
		return err
	}
	if digest.Of(data) != o.Sum {
		return errDamaged
	}
	_, err = c.store.PutBlob(data, o.Ext)
	return err
}

// Offer implements engine.Shared.
func (c *Cache) Offer(kind cache.Kind, key cache.Key, entry cache.Entry) {
	if c.readOnly || slices.ContainsFunc(entry.Blobs, func(b cache.Blob) bool { return b.Size > maxBlobSize }) {
		return
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	done := make(chan struct{})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending[done] = cancel
	go func() {
		defer close(done)
		c.turns <- struct{}{}
		if c.health.allows(upload) {
			c.health.note(upload, c.upload(ctx, cache.Ref{Kind: kind, Key: key}, entry))
		}
		<-c.turns
		cancel(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.pending, done)
	}()
}

// upload sends even the blobs that the server has, which mends any that it has lost or damaged.
func (c *Cache) upload(ctx context.Context, ref cache.Ref, entry cache.Entry) error {
	a := action{Data: entry.Data}
	for _, blob := range entry.Blobs {
		if o := (output{Blob: blob}); !slices.Contains(a.Files, o) {
			a.Files = append(a.Files, o)
		}
	}
	var group errgroup.Group
	group.SetLimit(transfers)
	for i := range a.Files {
		group.Go(func() error {
			o := &a.Files[i]
			data, err := c.store.ReadBlob(o.Blob)
			if err != nil {
				return errAbsent // It was evicted here, which is no fault of the server.
			}
			o.SHA256 = sha256.Sum256(data)
			return c.client.put(ctx, o.path(), data, uploadPatience*c.patience)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return c.client.put(ctx, actionPath(ref), a.encode(ref), uploadPatience*c.patience)
}

// Flush waits for the uploads offered so far. When ctx ends it gives them up, as too slow.
func (c *Cache) Flush(ctx context.Context) {
	c.mu.Lock()
	pending := maps.Clone(c.pending)
	c.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		for _, cancel := range pending {
			cancel(errSlow)
		}
	})()
	for done := range pending {
		<-done
	}
}
