package record

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/parallel"
)

// MaxSourceSize is the largest file that kdev tokenizes. A larger one is only hashed.
// Generated tables reach a few tens of megabytes.
const MaxSourceSize = 128 << 20

// Stamp is the status of a file. Tools that restore a modification time cannot restore Changed.
type Stamp struct {
	Size, Modified, Changed, Inode int64
}

// stampTrustAge is how old a file must be before its stamp stands for its content. It covers file
// systems that count whole seconds, and a write that is still under way.
const stampTrustAge = 2 * time.Second

func (s Stamp) isRecent() bool { return time.Since(time.Unix(0, s.Changed)) < stampTrustAge }

// fileType is what a path leads to.
type fileType string

const (
	none    fileType = "none"
	file    fileType = "file"
	folder  fileType = "folder"
	symlink fileType = "link"
	special fileType = "special" // never opened, since a pipe would block
	// broken is a loop of links, a path that may not be searched, or one that the file system failed to
	// answer for. Compilers stop at it, and do not look further.
	broken fileType = "broken"
)

type status struct {
	Stamp
	fileType
	device int64
}

func stat(path string, follow bool) status {
	flags := unix.AT_SYMLINK_NOFOLLOW
	if follow {
		flags = 0
	}
	var st unix.Stat_t
	err := unix.Fstatat(unix.AT_FDCWD, path, &st, flags)
	for errors.Is(err, unix.EINTR) { // as happens on NFS and FUSE
		err = unix.Fstatat(unix.AT_FDCWD, path, &st, flags)
	}
	if err != nil {
		return status{fileType: typeAfter(err)}
	}
	s := status{Stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), int64(st.Ino)}, special, int64(st.Dev)}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		s.fileType = file
	case unix.S_IFDIR:
		s.fileType = folder
	case unix.S_IFLNK:
		s.fileType = symlink
	}
	return s
}

// typeAfter takes only a clear "no" for absence. An I/O error or a stale NFS handle proves nothing.
func typeAfter(err error) fileType {
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ENAMETOOLONG) {
		return none
	}
	return broken
}

// eachFile calls work with every number below n, on all CPUs. Unlike parallel.Each, it suits a few long pieces.
func eachFile(n int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait() // No task returns an error.
}

// content is what is known of one version of a file.
type content struct {
	stamp  Stamp
	recent bool
	sum    digest.Sum
	tokens digest.Sum // zero until asked for
	scan   *cpp.File  // nil until asked for
}

// need says what to learn of a file besides its hash.
type need struct{ tokens, scan bool }

func (c content) satisfies(n need) bool {
	return (!n.tokens || !c.tokens.IsZero()) && (!n.scan || c.scan != nil)
}

// Memory keeps what is slow to learn of large programs between processes. It may forget.
type Memory interface {
	Load(key digest.Sum) ([]byte, bool)
	Store(key digest.Sum, data []byte)
}

// largeFile is the size past which what is learnt of a file goes into the Memory.
const largeFile = 1 << 20

// Disk remembers what files held, for as long as their stamps stay the same. It is safe for concurrent use.
type Disk struct {
	memory Memory
	mu     sync.Mutex
	files  map[string]content
	// naming holds the files that were searched for variables, by path, and answers what the searches found.
	naming  map[string]digest.Sum
	answers map[digest.Sum][]string
}

// NewDisk returns a Disk that knows nothing yet.
func NewDisk(memory Memory) *Disk {
	return &Disk{memory: memory, files: map[string]content{}, naming: map[string]digest.Sum{}, answers: map[digest.Sum][]string{}}
}

// maxKnownFiles bounds a long-lived server's memory. Forgetting only costs reading again.
const maxKnownFiles = 200_000

func (d *Disk) read(path string, st status, n need) (content, error) {
	if st.fileType != file {
		return content{}, fmt.Errorf("%s is not a regular file", path)
	}
	d.mu.Lock()
	known := d.files[path]
	d.mu.Unlock()
	if known.stamp == st.Stamp && !known.recent && known.satisfies(n) {
		return known, nil
	}
	c := content{stamp: st.Stamp, recent: st.isRecent()}
	var err error
	if st.Size > largeFile && (n == need{} || st.Size > MaxSourceSize) {
		c.sum, err = d.hashLarge(path, c)
		c.tokens = c.sum
	} else {
		c, err = parse(path, c, known, n)
	}
	if err != nil {
		return content{}, err
	}
	c.recent = c.recent || stat(path, true).Stamp != c.stamp // A link may have turned to another file.
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.files) >= maxKnownFiles {
		clear(d.files)
	}
	d.files[path] = c
	return c, nil
}

func parse(path string, c, known content, n need) (content, error) {
	text, _, err := filesys.Read(path)
	if err != nil {
		return c, err
	}
	if c.sum = digest.Of(text); c.sum == known.sum {
		c.tokens, c.scan = known.tokens, known.scan
	}
	if n.tokens && (c.tokens.IsZero() || c.tokens == c.sum) {
		c.tokens = cpp.Fingerprint(text)
	}
	if n.scan && c.scan == nil {
		c.scan = cpp.Scan(text)
	}
	return c, nil
}

func (d *Disk) hashLarge(path string, c content) (digest.Sum, error) {
	key := digest.OfFields("tool", path, fmt.Sprint(c.stamp))
	if sum, _ := d.memory.Load(key); len(sum) == len(digest.Sum{}) {
		return digest.Sum(sum), nil
	}
	sum, err := digest.OfFile(path)
	if err == nil && !c.recent && stat(path, true).Stamp == c.stamp {
		d.memory.Store(key, sum[:])
	}
	return sum, err
}

// StatCache is one look at the disk, shared by the checks of many kernels: it asks about each path once.
// It is safe for concurrent use.
type StatCache struct {
	disk     *Disk
	mu       sync.Mutex
	statuses map[string]*status
	contents map[string]content
	reals    map[string]string
	programs map[programSearch]string
	newest   int64 // the latest change among the files that it read
}

type programSearch struct{ name, dir, path string }

// NewStatCache starts a new StatCache.
func (d *Disk) NewStatCache() *StatCache {
	return &StatCache{disk: d, statuses: map[string]*status{}, contents: map[string]content{}, reals: map[string]string{}, programs: map[programSearch]string{}}
}

// once returns the table's value for key, and computes it outside the lock the first time.
func once[K, V comparable](s *StatCache, table map[K]V, key K, compute func() V) V {
	s.mu.Lock()
	value, ok := table[key]
	s.mu.Unlock()
	if !ok {
		value = compute()
		s.mu.Lock()
		table[key] = value
		s.mu.Unlock()
	}
	return value
}

func (s *StatCache) stat(path string) status {
	return *once(s, s.statuses, path, func() *status { return new(stat(path, true)) })
}

// prefetch takes the statuses that checking some facts needs, on all CPUs.
func (s *StatCache) prefetch(facts []Fact) {
	var paths []string
	s.mu.Lock()
	for i := range facts {
		if f := &facts[i]; (f.IsFile() || f.Kind == Absent || f.Kind == Type) && s.statuses[f.Path] == nil {
			paths = append(slices.Grow(paths, len(facts)-i), f.Path)
		}
	}
	s.mu.Unlock()
	found := make([]status, len(paths))
	parallel.Each(len(paths), func(i int) { found[i] = stat(paths[i], true) })
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, path := range paths {
		if s.statuses[path] == nil {
			s.statuses[path] = &found[i]
		}
	}
}

// HasStamp reports whether a file has a stamp that StampOf gave, and so the content that it had then.
func (s *StatCache) HasStamp(path string, stamp Stamp) bool {
	st := s.stat(path)
	return st.fileType == file && st.Stamp == stamp
}

// StampOf returns a stamp that stands for a content. It is zero unless the file was read, held that content, and was old enough.
func (s *StatCache) StampOf(path string, sum digest.Sum) Stamp {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.contents[path]; c.sum == sum && !c.recent {
		return c.stamp
	}
	return Stamp{}
}

func (s *StatCache) read(path string, n need) (content, error) {
	s.mu.Lock()
	c, ok := s.contents[path]
	s.mu.Unlock()
	if ok && c.satisfies(n) {
		return c, nil
	}
	c, err := s.disk.read(path, s.stat(path), n)
	if err == nil {
		s.mu.Lock()
		s.contents[path], s.newest = c, max(s.newest, c.stamp.Changed)
		s.mu.Unlock()
	}
	return c, err
}

// Sum returns the hash of a file.
func (s *StatCache) Sum(path string) (digest.Sum, error) {
	c, err := s.read(path, need{})
	return c.sum, err
}

// Fingerprint returns the hash of a file's tokens and their positions.
func (s *StatCache) Fingerprint(path string) (digest.Sum, error) {
	c, err := s.read(path, need{tokens: true})
	return c.tokens, err
}
