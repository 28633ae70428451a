package bundle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

type session struct {
	*Bundle
	inner toolchain.Session
	live  io.Writer
	roots []string

	joined *joined
	fault  *config.Error
	// placed is the joined file. Another process, which saw other parts, may replace it at any time.
	placed os.FileInfo
}

// place joins the parts, and puts the text where the compiler reads it.
func (s *session) place() (err error) {
	s.joined, err = s.join()
	if s.fault, _ = errors.AsType[*config.Error](err); s.fault != nil {
		return nil
	}
	text := s.joined.text()
	for s.placed = holding(s.Path, text); s.placed == nil; s.placed = holding(s.Path, text) {
		if err := os.MkdirAll(filepath.Dir(s.Path), 0o700); err != nil {
			return err
		}
		if err := renameio.WriteFile(s.Path, text, 0o600, renameio.WithTempDir(filepath.Dir(s.Path))); err != nil {
			return err
		}
	}
	return nil
}

// holding returns the file at path if it has exactly this text.
func holding(path string, text []byte) os.FileInfo {
	info, _ := os.Stat(path) // First, so that a later replacement shows.
	if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, text) {
		return nil
	}
	return info
}

func (s *session) replaced() bool {
	now, err := os.Stat(s.Path)
	return err != nil || !os.SameFile(now, s.placed) || !now.ModTime().Equal(s.placed.ModTime())
}

// Preprocess implements toolchain.Session.
func (s *session) Preprocess(ctx context.Context) (*toolchain.Preprocessed, error) {
	if err := s.place(); err != nil {
		return nil, err
	}
	if s.fault != nil {
		return &toolchain.Preprocessed{Inputs: toolchain.Inputs{Options: s.Files()}, Failed: true}, nil
	}
	inner, err := s.inner.Preprocess(ctx)
	if err != nil {
		return nil, err
	}
	pre := *inner
	pre.Derived = filepath.Dir(s.Path)
	pre.Inputs = pre.Without(pre.IsDerived)
	if len(pre.Embeds) > 0 { // The joined source's path stands for the project's.
		pre.Embeds = s.roots
	}
	// As sources, the files are scanned and a replayed log follows their lines. But their tokens
	// prove nothing: a comment decides whether two helpers are one, and can hold a substitution.
	pre.Sources, pre.Options = append(pre.Sources, s.Files()...), slices.Concat(pre.Options, s.Files())
	pre.Plan = append(s.portable(pre.Plan), s.Name)
	for _, part := range s.Parts { // A log names them.
		pre.Plan = append(append(pre.Plan, describe(part)), part.Helpers...)
	}
	if pre.Sensitivity > toolchain.TokensOnly {
		pre.Plan = append(pre.Plan, digest.Of(s.joined.text()).String())
	}
	if s.joined.probes {
		pre.Volatile = "a part has both substitutions and __has_include or #embed"
	}
	pre.InputsChanged = pre.InputsChanged || s.replaced()
	return &pre, nil
}

// Compile implements toolchain.Session.
func (s *session) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	if s.joined == nil && s.fault == nil {
		if err := s.place(); err != nil {
			return nil, err
		}
	}
	if f := s.fault; f != nil {
		return &toolchain.Outcome{Exit: proc.Exit{Code: 1}, Stderr: fmt.Appendf(nil, "%s:%d: error: %s\n", f.File, f.Line, f.Message)}, nil
	}
	out, err := s.inner.Compile(ctx)
	if err != nil {
		return nil, err
	}
	out.Stdout, out.Stderr = s.joined.mend(out.Stdout), s.joined.mend(out.Stderr)
	out.InputsChanged = out.InputsChanged || s.replaced()
	_, _ = s.live.Write(slices.Concat(out.Stdout, out.Stderr)) // A lost live pre must not fail the compile.
	return out, nil
}
