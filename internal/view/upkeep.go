package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lazyregexp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Cache is the view of the cache.
type Cache struct {
	Stats  Answer[*CacheStats]
	Misses []Miss // of the user's own builds, newest first
}

// CacheStats is what the cache holds.
type CacheStats struct {
	Size            int64
	Results, Stages int
}

// Miss is a compile that the user's build waited for.
type Miss struct {
	Time           time.Time
	Source, Reason string
}

// Tally counts what the cache has done, for all projects.
type Tally struct {
	Hits, Cutoffs, Compiles int64
	// Consumed counts those of the Background compiles that the user's build then asked for.
	Background, Consumed int64
	Saved                time.Duration
	// Misses counts compiles by cause, and Bypasses the commands that ran uncached, by reason.
	Misses, Bypasses map[string]int64
}

func (*Cache) heading() (Path, string) { return CachePath, "Cache" }

// Health is the view of the machine and of how the kernels were found.
type Health struct {
	GraphProblems []string
}

func (*Health) heading() (Path, string) { return HealthPath, "Health" }

// Outcomes words the cache's counts.
func (p *Page) Outcomes() string {
	return Number(p.Tally.Hits) + " from the cache, " + Number(p.Tally.Cutoffs) + " needed no compile, " + Number(p.Tally.Compiles) + " compiled"
}

// HitRate words the share of results that needed no compile.
func (p *Page) HitRate() string {
	spared := p.Tally.Hits + p.Tally.Cutoffs
	if all := spared + p.Tally.Compiles; all > 0 {
		return Number((200*spared+all)/(2*all)) + "%"
	}
	return "–"
}

// Bar is one count of several, with its share of the largest.
type Bar struct {
	Label string
	N     int64
	Share float64
}

func bars[K ~string](counts map[K]int64) (all []Bar) {
	for label, n := range counts {
		all = append(all, Bar{Label: string(label), N: n})
	}
	slices.SortFunc(all, func(a, b Bar) int { return cmp.Or(cmp.Compare(b.N, a.N), strings.Compare(a.Label, b.Label)) })
	for i := range all {
		all[i].Share = float64(all[i].N) / float64(max(all[0].N, 1))
	}
	return all
}

// MissCauses counts the compiles by cause.
func (p *Page) MissCauses() []Bar { return bars(p.Tally.Misses) }

// Bypassed counts, by reason, the commands that the launcher ran unchanged.
func (p *Page) Bypassed() []Bar { return bars(p.Tally.Bypasses) }

// Origins counts the kernels by where their commands came from.
func (p *Page) Origins() []Bar {
	counts := map[model.Origin]int64{}
	for _, k := range p.Kernels {
		counts[k.Origin]++
	}
	return bars(counts)
}

// InState returns the kernels that are in a state, the most relevant first.
func (p *Page) InState(state model.State) []*model.Kernel {
	kernels := lists.Keep(p.Kernels, func(k *model.Kernel) bool { return k.State == state })
	slices.SortStableFunc(kernels, ByRelevance.compare)
	return kernels
}

// GeneratorMark is a generator's icon.
func GeneratorMark(state model.GeneratorState) Mark {
	return map[model.GeneratorState]Mark{
		model.InStep: Good, model.Drifted: Warning, model.Generating: Working, model.GeneratorFailed: Bad, model.GeneratorUnknown: Unknown,
	}[state]
}

// Unbuilt returns the kernels that wait for a build, whether or not one is under way.
func (p *Page) Unbuilt() []*model.Kernel {
	return slices.Concat(p.InState(model.Compiling), p.InState(model.Queued), p.InState(model.Stale))
}

// Placed moves the FILE:LINE with which a notice begins out of its text, so that a page shows it once, as a link.
func Placed(n model.Notice) model.Notice {
	if m := noticePlace.Get().FindStringSubmatch(n.Text); m != nil && (m[2] != "" || m[1] == n.File) {
		n.File, n.Text = m[1], n.Text[len(m[0]):]
		n.Line, _ = strconv.Atoi(m[2]) // None is the whole file.
	}
	return n
}

var noticePlace = lazyregexp.New(`^([^\s:]+)(?::(\d+))?: `)

// NoticesAbout returns the notices that name a place in a file.
func (p *Page) NoticesAbout(file string) (about []model.Notice) {
	for _, n := range p.Notices {
		if n = Placed(n); n.File == file {
			about = append(about, n)
		}
	}
	return about
}

// NoticeMark is a notice's icon.
func NoticeMark(n model.Notice) Mark {
	if n.Problem {
		return Warning
	}
	return Info
}

// TargetOrigin says who chose a target.
func TargetOrigin(t model.Target) string {
	return map[model.TargetSource]string{
		model.FromFlag: "from --arch or KDEV_ARCH", model.FromConfig: "from kdev.toml", model.FromGPU: "from the GPU", model.FromDefault: "the default target",
	}[t.From]
}
