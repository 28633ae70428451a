package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/statefile"
)

// receipt is what kdev remembers of one publish path.
type receipt struct {
	// Sums are the latest content and the one before it. A receipt is stored before its file is
	// replaced, so after a kill the file holds one of the two.
	Sums []digest.Sum `json:"sums"`
	// Origin is that of the command, and Guessed also for an entry that gave no flags.
	Origin model.Origin `json:"origin"`
}

// receiptFile holds an empty receipt for a path that kdev has not written. Then only a binary is replaced.
func (pb Publisher) receiptFile(target string) statefile.File[receipt] {
	return statefile.File[receipt]{Path: filepath.Join(pb.ws.StateDir, "published", digest.Name(target)+".json"), Format: 1, Durable: true}
}

func flagsOrigin(k *project.Kernel) model.Origin {
	if k.GuessedFlags {
		return model.Guessed
	}
	return k.Origin
}

// checkGuess refuses to put a guess where the program expects what a real command builds.
func (pb Publisher) checkGuess(last receipt, exists bool) error {
	k := pb.k
	const otherwise = "or give the kernel flags in kdev.toml"
	switch {
	case !k.GuessedFlags:
		return nil
	case last.Origin == model.Imported:
		return errors.New("its flags are guessed, as the compile database no longer gives its command; configure the build again, " + otherwise)
	case last.Origin == model.Recorded:
		return errors.New("its flags are guessed, as its recorded command is gone; run the build under `kdev run` again, " + otherwise)
	case last.Origin == model.Configured && exists:
		return errors.New("its flags are guessed, and the file was built with configured ones; delete the file, " + otherwise)
	case pb.ws.Project.MayHaveCommand(k):
		return errors.New("its flags are guessed, as kdev cannot read the build's own; mend the compile database, " + otherwise)
	}
	return nil
}

// checkReplaceable refuses a file, with the content there, that may be somebody's work.
func checkReplaceable(k *project.Kernel, target string, there digest.Sum, last receipt, builds []history.Build) error {
	if slices.Contains(last.Sums, there) || slices.ContainsFunc(builds, func(b history.Build) bool { return b.Artifact.Sum == there }) {
		return nil
	}
	file, err := os.Open(target)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	head, err := io.ReadAll(io.LimitReader(file, gpubin.HeadSize))
	if err != nil || gpubin.IsCompilerOutput(head) {
		return err
	}
	return fmt.Errorf("kdev did not write what is there, and it is no GPU binary or object; move it away, or change publish at %s", k.PublishSetting())
}

// contentAt hashes the file at a real path, and reports whether there is one.
func contentAt(target string, hash func(string) (digest.Sum, error)) (sum digest.Sum, exists bool, err error) {
	switch info, err := os.Lstat(target); {
	case errors.Is(err, fs.ErrNotExist):
		return sum, false, nil
	case err != nil:
		return sum, false, err
	case !info.Mode().IsRegular():
		return sum, true, errors.New("it is not a regular file; change publish in kdev.toml")
	}
	sum, err = hash(target)
	return sum, true, err
}
