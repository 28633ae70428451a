package why

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/sandbox"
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
func (s *survey) probe(ctx context.Context, at site, insertion string) probeResult {
	return s.replace(ctx, at, at, insertion)
}

// replace is probe, and also leaves out the source up to end. Later lines keep their numbers.
func (s *survey) replace(ctx context.Context, at, end site, insertion string) probeResult {
	if result, known := s.probes[at]; known || insertion == "" || s.noCompiles() || len(s.probes) >= maxProbes && !s.opts.All {
		return result
	}
	if strings.Contains(insertion, "\n") {
		insertion += fmt.Sprintf("#line %d\n", end.line())
	}
	changes := sandbox.Changes{s.path: s.subject.src}
	changes[at.path] = slices.Concat(at.src[:at.offset()], []byte(insertion), at.src[end.offset():])
	s.probes[at] = undecided
	with, err := s.Compile(ctx, changes)
	if err != nil || with.Code == nil {
		slog.Debug("a test edit did not compile", "kernel", s.kernel.Name, "at", s.where(at), "error", err)
		return undecided
	}
	if without, err := s.compileWith(ctx, s.subject.src); err == nil && s.alike(ctx, with, without) {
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
func (s *survey) probeBody(ctx context.Context, d *declaration) probeResult {
	t, open := d.body.text, d.body.token-1
	for open >= 0 && t.unitOf(open).directive != "" {
		open = t.unitOf(open).first - 1
	}
	if open < 0 || !t.tokens[open].Is("{") || t.unitOf(open).branch != d.site.unit().branch && t == d.site.text {
		return undecided
	}
	at := site{t, open + 1}
	if at.unit().directive != "" {
		return s.probe(ctx, at, s.store()+"\n")
	}
	return s.probe(ctx, at, s.store())
}

// probeStatement tells whether the statement at a site can run in an entry point.
func (s *survey) probeStatement(ctx context.Context, d *declaration, at site) probeResult {
	starts := at.text == d.body.text && at.token >= d.body.token && at.unit().directive == "" && endsStatement(at.tokens[at.token-1])
	// A label is reached from elsewhere than the line before it.
	if !starts || at.token+1 == len(at.tokens) || at.tokens[at.token+1].Is(":") || slices.Contains([]string{"case", "else", "}"}, at.tokens[at.token].Text()) {
		return undecided
	}
	return s.probe(ctx, at, s.store())
}

// probeMembers tells whether anything needs the members of a class, by leaving them out.
func (s *survey) probeMembers(ctx context.Context, d *declaration) probeResult {
	t, open, depth := d.site.text, 0, 0
	for i := d.site.token; i < len(t.tokens) && t.unitOf(i).directive == ""; i++ {
		switch token := t.tokens[i]; {
		case token.Is("{"):
			if depth++; depth == 1 {
				open = i + 1
			}
		case token.Is("}"):
			if depth--; depth == 0 && open < i {
				return s.replace(ctx, site{t, open}, site{t, i}, "\n")
			} else if depth <= 0 {
				return undecided
			}
		case token.Is(";") && depth == 0:
			return undecided
		}
	}
	return undecided
}
