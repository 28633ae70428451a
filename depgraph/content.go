package depgraph

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"syscall"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/python"
)

// maxFileSize is several times the largest generated header that we know of, and bounds a worker's memory.
const maxFileSize = 128 << 20

// content is a file's directives. Whoever needs them first reads them: a worker or the caller of the graph.
type content struct {
	once    sync.Once
	path    string
	file    *cpp.File // empty if there is a problem
	problem error
	// imports says that its includes are only places where a module may be, so none of them is ever missing.
	imports bool
}

func (c *content) load(buffer *bytes.Buffer) *content {
	c.once.Do(func() {
		if c.problem = readSource(c.path, buffer); c.problem != nil {
			buffer.Reset()
		}
		c.imports = lang.IsPythonModule(c.path)
		if c.imports {
			c.file = &cpp.File{Includes: python.Imports(buffer.Bytes())}
		} else {
			c.file = cpp.Scan(buffer.Bytes())
		}
		c.path = ""
	})
	return c
}

func readSource(path string, buffer *bytes.Buffer) error {
	unreadable := func(err error) error {
		return fmt.Errorf("%w, so its includes are unknown: make the file readable", err)
	}
	// Merely opening a device or a FIFO can have effects, so look first.
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil // It has just been deleted, and the Update for that is still to come.
	case err != nil:
		return unreadable(err)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file, so its includes are unknown: put a file in its place", path)
	case info.Size() > maxFileSize:
		return fmt.Errorf("%s is larger than %d MiB, so its includes are unknown until it is compiled: split it, or use #embed for data", path, maxFileSize>>20)
	case info.Size() == 0:
		buffer.Reset()
		return nil // files under /proc claim to be empty, and reading some of them blocks
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return unreadable(err)
	}
	defer func() { _ = file.Close() }()
	buffer.Reset()
	buffer.Grow(int(info.Size()) + bytes.MinRead)
	if _, err := buffer.ReadFrom(io.LimitReader(file, maxFileSize)); err != nil {
		return unreadable(err)
	}
	if src := buffer.Bytes(); bytes.HasPrefix(src, []byte("\xff\xfe")) || bytes.HasPrefix(src, []byte("\xfe\xff")) {
		return fmt.Errorf("%s is saved as UTF-16, which GPU compilers cannot read: save it as UTF-8", path)
	}
	return nil
}

// loader reads files ahead of a walk, which is where the time of a cold scan goes.
type loader struct {
	queue   chan *content
	workers sync.WaitGroup
	started int
	buffer  bytes.Buffer // the caller's
}

// maxReadAhead is how many files may wait for a worker. The caller reads any others itself.
const maxReadAhead = 1024

// start returns the content of a real file, and has it read soon.
func (l *loader) start(file *node) *content {
	if file.content != nil {
		return file.content
	}
	file.content = &content{path: file.path()}
	if l.queue == nil {
		l.queue = make(chan *content, maxReadAhead)
	}
	if l.started < runtime.GOMAXPROCS(0) {
		l.started++
		l.workers.Go(func() {
			var buffer bytes.Buffer
			for c := range l.queue {
				c.load(&buffer)
			}
		})
	}
	select {
	case l.queue <- file.content:
	default:
	}
	return file.content
}

func (l *loader) get(file *node) *content { return l.start(file).load(&l.buffer) }

func (l *loader) stop() {
	if l.queue != nil {
		close(l.queue)
		l.workers.Wait()
	}
}
