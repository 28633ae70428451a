package launcher

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// The modes that compilers and linkers create files with. The umask applies.
const (
	compiledMode fs.FileMode = 0o666
	linkedMode   fs.FileMode = 0o777
)

// replaceable reports whether a rename to path has the effect of a compiler's write.
func replaceable(path string) bool {
	dir, name := filepath.Split(path)
	info, err := os.Lstat(path)
	return (errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular()) && name != "-" && unix.Access(dir, unix.W_OK) == nil
}

// deliver writes a result's files. A failure leaves the old output, as compilers do.
func deliver(store *cache.Store, job *toolchain.Job, result *engine.Result) error {
	if job.Depfile != "" && len(result.Depfile) > 0 {
		if err := filesys.Replace(job.Depfile, bytes.NewReader(result.Depfile), compiledMode); err != nil {
			return err
		}
	}
	if result.Status != engine.Good {
		return nil
	}
	artifact, err := os.Open(store.Path(result.Artifact))
	if err != nil {
		return err
	}
	defer func() { _ = artifact.Close() }()
	return filesys.Replace(job.Output, artifact, modeOf(artifact))
}

// modeOf knows that a bare AMD code object is a shared library, which a linker wrote.
func modeOf(artifact io.ReaderAt) fs.FileMode {
	var header [elf.EI_NIDENT + 2]byte
	_, _ = artifact.ReadAt(header[:], 0) // A shorter file is no ELF file.
	if bytes.HasPrefix(header[:], []byte(elf.ELFMAG)) && elf.Type(binary.LittleEndian.Uint16(header[elf.EI_NIDENT:])) == elf.ET_DYN {
		return linkedMode
	}
	return compiledMode
}
