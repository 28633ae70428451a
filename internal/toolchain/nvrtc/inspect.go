package nvrtc

import (
	"bytes"
	"context"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

var _ toolchain.Inspector = Family{}

// Expand implements toolchain.Inspector. NVRTC has no pass for the host.
func (Family) Expand(ctx context.Context, job *toolchain.Job, build toolchain.BuildEnv) ([]toolchain.Pass, error) {
	s := &session{unit: unitOf(job), build: build}
	if err := s.start(); err != nil {
		return nil, err
	}
	listing, err := s.cold.preprocess(ctx, s.unit, s.source)
	if err != nil {
		return nil, err
	}
	var text []byte
	last := 0 // where the lines start that an expansion would replace
	for line := range bytes.Lines(listing) {
		switch line[0] {
		case 'N':
			if !bytes.HasSuffix(bytes.TrimRight(text, "\r\n"), []byte(`\`)) {
				last = len(text)
			}
			text = append(text, line[1:]...)
		case 'X':
			text = append(text[:last], line[1:]...)
		}
	}
	return []toolchain.Pass{{Text: text}}, nil
}

// LineTables implements toolchain.Inspector.
func (Family) LineTables(*toolchain.Job) []string { return []string{"-lineinfo"} }
