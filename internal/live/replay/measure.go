package replay

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// limits suit the sampling to a kind of device.
type limits struct {
	// share and microseconds are the least change that counts. Two loads of one build can differ by less.
	share, microseconds float64
	// budget is how long to go on for a tighter interval.
	budget time.Duration
}

var (
	gpuLimits = limits{share: 0.01, microseconds: 0.2, budget: 200 * time.Millisecond}
	cpuLimits = limits{share: 0.05, microseconds: 10, budget: 1500 * time.Millisecond}
)

const (
	// With fewer pairs than minPairs, even all of them on one side could be chance.
	minPairs   = 13
	usualPairs = 25
	// slowBudget is how long a slow function gets for its minPairs.
	slowBudget = time.Minute
	// deviations is the width of the interval. It is wide, because the interval is looked at after every pair.
	deviations = 3.6
	// noisy is the share of a time from which noise, or a difference that it may hide, is worth a word.
	noisy = 0.1
)

// TooNoisy is the reason for a large difference that may be noise.
const TooNoisy = "the times differ by over 10%, but are too noisy to tell whether the edit did that; time it again on a quieter machine"

// samples are times of the two sides, taken in pairs so that a drift of the clock hits both.
type samples [2][]float64

// interval returns the median of log(after/before), and the order statistics that enclose the true one.
func (s samples) interval() (low, middle, high float64) {
	ratios := make([]float64, len(s[Before]))
	for i := range ratios {
		ratios[i] = math.Log(s[After][i] / s[Before][i])
	}
	slices.Sort(ratios)
	n := float64(len(ratios))
	outside := max(0, int((n-deviations*math.Sqrt(n))/2))
	return ratios[outside], median(ratios), ratios[len(ratios)-1-outside]
}

func (s samples) judge(timing *model.Timing, l limits) {
	low, middle, high := s.interval()
	timing.Samples, timing.Noise, timing.Verdict = len(s[Before]), (high-low)/2, model.SameSpeed
	timing.BeforeUS = median(s[Before])
	timing.AfterUS = timing.BeforeUS * math.Exp(middle)
	counts := math.Abs(middle) > l.share && math.Abs(timing.AfterUS-timing.BeforeUS) > l.microseconds
	switch {
	case timing.Samples < minPairs:
		timing.Verdict, timing.Reason = model.UnknownSpeed, fmt.Sprintf("it is too slow to run %d times; capture a smaller input", 2*minPairs)
	case counts && low > 0:
		timing.Verdict = model.Slower
	case counts && high < 0:
		timing.Verdict = model.Faster
	case counts && math.Abs(middle) > noisy:
		timing.Verdict, timing.Reason = model.UnknownSpeed, TooNoisy
	}
	round := func(x, unit float64) float64 { return math.Round(x*unit) / unit }
	timing.BeforeUS, timing.AfterUS, timing.Noise = round(timing.BeforeUS, 100), round(timing.AfterUS, 100), round(timing.Noise, 1e4)
}

func (s samples) enough(l limits, spent time.Duration) bool {
	n := len(s[Before])
	if n < minPairs {
		return n > 0 && spent > slowBudget
	}
	low, middle, high := s.interval()
	// An interval that allows both no change and a large one answers nothing, so it gets more time.
	const patience = 4
	undecided := low <= 0 && high >= 0 && math.Abs(middle) > l.share
	return n >= usualPairs && (high-low)/2 < max(l.share/4, math.Abs(middle)/10) || spent > l.budget && !undecided || spent > patience*l.budget
}

// measure times both sides in random order, each on the captured inputs.
func (c *child) measure(timing *model.Timing, written []int) error {
	const warmUpPairs = 1
	var s samples
	l, start := c.device.limits(), time.Now()
	for pair := 0; !s.enough(l, time.Since(start)); pair++ {
		for _, side := range rand.Perm(2) {
			var us float64
			err := c.guarded(Side(side), func() (err error) {
				if err = c.device.restore(Side(side), written); err == nil {
					us, err = c.device.time(Side(side))
				}
				return err
			})
			if err != nil {
				return err
			}
			const resolution = 0.01
			if pair >= warmUpPairs {
				s[side] = append(s[side], max(us, resolution))
			}
		}
	}
	s.judge(timing, l)
	if timing.Verdict == model.SameSpeed && timing.Noise > noisy {
		timing.Notes = append(timing.Notes, "the times were too noisy to show a small change")
	}
	timing.Notes = append(timing.Notes, c.device.notes()...)
	return nil
}
