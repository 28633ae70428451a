package filesys

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// ErrNotPlain means that a path is no regular file, or one that is larger than it may be.
var ErrNotPlain = errors.New("not a regular file of the expected size")

// Read returns a regular file's content and modification time. It takes four system calls where
// os.ReadFile takes ten, which counts for a build that reads thousands of small files.
func Read(path string) ([]byte, time.Time, error) { return read(path, 0, math.MaxInt64) }

// ReadAtMost is Read for a file that must not be a link, nor larger than limit.
func ReadAtMost(path string, limit int64) ([]byte, time.Time, error) {
	data, modified, err := read(path, unix.O_NOFOLLOW, limit)
	if errors.Is(err, unix.ELOOP) {
		err = &fs.PathError{Op: "read", Path: path, Err: ErrNotPlain}
	}
	return data, modified, err
}

func read(path string, flags int, limit int64) ([]byte, time.Time, error) {
	fail := func(op string, err error) ([]byte, time.Time, error) {
		return nil, time.Time{}, &fs.PathError{Op: op, Path: path, Err: err}
	}
	// Without O_NONBLOCK, opening a pipe would wait for its writer.
	fd, err := retry(func() (int, error) { return unix.Open(path, flags|unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0) })
	if err != nil {
		return fail("open", err)
	}
	defer func() { _ = unix.Close(fd) }()
	var st unix.Stat_t
	if _, err := retry(func() (int, error) { return 0, unix.Fstat(fd, &st) }); err != nil {
		return fail("stat", err)
	}
	if st.Mode&unix.S_IFMT != unix.S_IFREG || st.Size > limit {
		return fail("read", ErrNotPlain)
	}
	// The spare byte lets one read show that the file ends where its status says.
	for data := make([]byte, 0, st.Size+1); ; data = slices.Grow(data, 1) {
		n, err := retry(func() (int, error) { return unix.Read(fd, data[len(data):cap(data)]) })
		if err != nil {
			return fail("read", err)
		}
		if data = data[:len(data)+n]; n == 0 || int64(len(data)) == st.Size {
			return data, time.Unix(st.Mtim.Unix()), nil
		}
	}
}

// retry repeats a call that a signal interrupted, as happens on NFS and FUSE.
func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err == nil || !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
