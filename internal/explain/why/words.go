package why

import (
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
)

// shorten keeps quoted source to about a terminal line.
func shorten(s string) string { return model.Clip(s, 100) }

// list words some names: "a", "a and b", or "a, b, c and 4 more".
func list(names []string) string {
	const shown = 3
	switch n := len(names); {
	case n <= 1:
		return strings.Join(names, "")
	case n <= shown+1:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	default:
		return model.Some(names, shown)
	}
}

func quoted(code string) string { return "`" + code + "`" }

func quoteUnit(t *syntax.File, u *syntax.Unit) string {
	return quoted(shorten(t.Spell(u.First, u.End)))
}

func clock(t time.Time) string { return t.Local().Format("Jan 2 15:04:05") }

func unknown(stage model.Checkpoint, summary, fix string, evidence ...model.Evidence) model.Explanation {
	return model.Explanation{Verdict: model.WhyUnknown, Summary: summary, Evidence: evidence, Fix: fix, StuckAt: stage}
}

// furthest returns the first of the findings of the highest rank.
func furthest(findings []model.Explanation) model.Explanation {
	return slices.MaxFunc(findings, func(a, b model.Explanation) int { return a.Verdict.Rank() - b.Verdict.Rank() })
}

func kernelCount(n int) string { return model.Plural(n, "kernel") }

// maxFacts bounds each list within the evidence.
const maxFacts = 4
