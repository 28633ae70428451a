package why

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
)

// probeResult is what a test edit did to the entry points.
type probeResult uint8

const (
	undecided probeResult = iota // it was not tried, or did not compile
	leftCode
	changedCode
)

// maxProbes bounds the compiles that one kernel spends on wording a verdict.
const maxProbes = 8

// probe compiles the kernel with some text inserted at a site.
func (s *survey) probe(ctx context.Context, at syntax.Site, insertion string) probeResult {
	return s.replace(ctx, at, at, insertion)
}

// replace is probe, and also leaves out the source up to end. Later lines keep their numbers.
func (s *survey) replace(ctx context.Context, at, end syntax.Site, insertion string) probeResult {
	if result, known := s.probes[at]; known || insertion == "" || s.noCompiles() || len(s.probes) >= maxProbes && !s.opts.All {
		return result
	}
	if strings.Contains(insertion, "\n") {
		insertion += fmt.Sprintf("#line %d\n", end.Line())
	}
	changes := sandbox.Changes{s.path: s.subject.Src}
	changes[at.Path] = slices.Concat(at.Src[:at.Offset()], []byte(insertion), at.Src[end.Offset():])
	s.probes[at] = undecided
	with, err := s.Compile(ctx, changes)
	if err != nil || with.Code == nil {
		slog.Debug("a test edit did not compile", "kernel", s.kernel.Name, "at", s.where(at), "error", err)
		return undecided
	}
	if without, err := s.compileWith(ctx, s.subject.Src); err == nil && s.alike(ctx, with, without) {
		s.probes[at] = leftCode
	} else if err == nil {
		s.probes[at] = changedCode
	}
	return s.probes[at]
}

// store is the language's test statement, ready to be put between two tokens. It is "" if there is none.
func (s *survey) store() string {
	if store := s.kernel.Job.Language.Traits().Store; store != "" {
		return " " + store + " "
	}
	return ""
}

// probeBody tells whether a function's code is in an entry point.
func (s *survey) probeBody(ctx context.Context, d *syntax.Declaration) probeResult {
	t, open := d.BodySite.File, d.BodySite.Token-1
	for open >= 0 && t.UnitOf(open).Directive != "" {
		open = t.UnitOf(open).First - 1
	}
	if open < 0 || !t.Tokens[open].Is("{") || t.UnitOf(open).Branch != d.Site.Unit().Branch && t == d.Site.File {
		return undecided
	}
	at := t.At(open + 1)
	if at.Unit().Directive != "" {
		return s.probe(ctx, at, s.store()+"\n")
	}
	return s.probe(ctx, at, s.store())
}

// probeStatement tells whether the statement at a site can run in an entry point.
func (s *survey) probeStatement(ctx context.Context, d *syntax.Declaration, at syntax.Site) probeResult {
	starts := at.File == d.BodySite.File && at.Token >= d.BodySite.Token && at.Unit().Directive == "" && syntax.EndsStatement(at.Tokens[at.Token-1])
	// A label is reached from elsewhere than the line before it.
	if !starts || at.Token+1 == len(at.Tokens) || at.Tokens[at.Token+1].Is(":") || slices.Contains([]string{"case", "else", "}"}, at.Tokens[at.Token].Text()) {
		return undecided
	}
	return s.probe(ctx, at, s.store())
}

// probeMembers tells whether anything needs the members of a class, by leaving them out.
func (s *survey) probeMembers(ctx context.Context, d *syntax.Declaration) probeResult {
	t, open, depth := d.Site.File, 0, 0
	for i := d.Site.Token; i < len(t.Tokens) && t.UnitOf(i).Directive == ""; i++ {
		switch token := t.Tokens[i]; {
		case token.Is("{"):
			if depth++; depth == 1 {
				open = i + 1
			}
		case token.Is("}"):
			if depth--; depth == 0 && open < i {
				return s.replace(ctx, t.At(open), t.At(i), "\n")
			} else if depth <= 0 {
				return undecided
			}
		case token.Is(";") && depth == 0:
			return undecided
		}
	}
	return undecided
}
