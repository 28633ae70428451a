package engine

import (
	"errors"
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

// storeMentioned stores what it takes to mend a log's positions after an edit.
func (e *Engine) storeMentioned(req Request, s *stored, log []byte, pre *toolchain.Preprocessed) error {
	positions := compilerlog.Positions(log)
	if len(positions) == 0 {
		return nil
	}
	s.Anchors = anchors(req, positions, pre)
	tails := map[string]bool{}
	for _, p := range positions {
		tails[p.Tail] = true
	}
	for _, path := range lists.Distinct(pre.Sources) {
		if tails[compilerlog.Tail(path)] {
			text, err := e.store.PutFile(path, "")
			if err != nil {
				return err
			}
			s.Mentioned = append(s.Mentioned, mention{[]byte(req.Paths.Normalize(path)), text})
		}
	}
	return nil
}

// anchors hashes which of the preprocessed tokens stand at a log's positions.
func anchors(req Request, positions []compilerlog.Position, pre *toolchain.Preprocessed) digest.Sum {
	named := map[compilerlog.Position]bool{}
	for _, p := range positions {
		named[p] = true
	}
	var hash digest.Stream
	for _, pass := range pre.Lines {
		for _, line := range pass {
			if named[compilerlog.Position{Tail: compilerlog.Tail(line.File), Line: line.Number}] {
				hash.Text(req.Paths.Normalize(line.File))
				hash.Int(line.Token)
			}
		}
	}
	return hash.Sum()
}

// logFits reports whether a mended log points at the tokens that it did, which may now come from
// another file or another branch of an #if.
func (s *stored) logFits(req Request, result *Result, pre *toolchain.Preprocessed) bool {
	unread := func(m mention) bool { return !slices.Contains(pre.Sources, req.Paths.Expand(string(m.Path))) }
	return s.Anchors.IsZero() || !slices.ContainsFunc(s.Mentioned, unread) && s.Anchors == anchors(req, compilerlog.Positions(result.Log()), pre)
}

var errLogOutdated = errors.New("a line that its log points at was edited")

// relocate moves the positions in a result's log to where their lines are today.
func (ck *Checker) relocate(req Request, result *Result, mentioned []mention) error {
	edits, count := map[string]compilerlog.Edit{}, map[string]int{}
	for _, m := range mentioned {
		path := req.Paths.Expand(string(m.Path))
		count[compilerlog.Tail(path)]++
		if sum, _ := ck.Sum(path); sum == m.Text.Sum {
			continue
		}
		before, err := ck.store.ReadBlob(m.Text)
		if err != nil { // A shared result comes without it.
			return errLogOutdated
		}
		after, err := os.ReadFile(path)
		if err != nil {
			return errLogOutdated
		}
		edits[compilerlog.Tail(path)] = compilerlog.Edit{Before: before, After: after}
	}
	for tail := range edits {
		if count[tail] > 1 { // The log does not say which of them it means.
			return errLogOutdated
		}
	}
	if len(edits) == 0 {
		return nil
	}
	for _, log := range []*[]byte{&result.Stdout, &result.Stderr} {
		var sure bool
		if *log, sure = compilerlog.Relocate(*log, edits); !sure {
			return errLogOutdated
		}
	}
	return nil
}
