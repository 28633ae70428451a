package model

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Speed is what an edit did to a function's time.
type Speed string

// The verdicts on speed.
const (
	Faster       Speed = "faster"
	Slower       Speed = "slower"
	SameSpeed    Speed = "same"
	Crashed      Speed = "crashed" // or did not end
	UnknownSpeed Speed = "unknown"
)

// Outputs is what an edit did to a function's results.
type Outputs string

// The verdicts on outputs.
const (
	Identical      Outputs = "identical"
	Close          Outputs = "close"
	Different      Outputs = "different"
	UnknownOutputs Outputs = "unknown"
)

// Timing compares two builds of a function on one captured launch.
type Timing struct {
	Name     string  `json:"name"`
	Kernel   string  `json:"kernel"`
	Shape            // of the launch
	BeforeUS float64 `json:"before_us"`
	AfterUS  float64 `json:"after_us"`
	// Noise is half the width of the interval that holds after/before, as a share of 1.
	Noise   float64 `json:"noise"`
	Samples int     `json:"samples"` // pairs of runs
	Verdict Speed   `json:"verdict"`
	Outputs Outputs `json:"outputs"`
	// Reason says why it crashed or is unknown, and what to do.
	Reason      string       `json:"reason,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	// Notes qualify the times, as when the GPU was shared.
	Notes []string `json:"notes,omitempty"`

	Symbol string `json:"-"` // set by Judge.Times
}

// Difference is how the memory behind one argument differs between two builds.
type Difference struct {
	Argument string  `json:"argument"`
	Type     string  `json:"type"` // of an element; "byte" where the signature does not say
	Outputs  Outputs `json:"outputs"`
	Elements uint64  `json:"elements"` // that differ
	First    uint64  `json:"first"`    // the index of the first of them
	MaxError float64 `json:"max_error"`
	NewNaNs  uint64  `json:"new_nans"` // infinities count too
	// BaselineError is the largest error between two runs of the baseline.
	BaselineError float64 `json:"baseline_error,omitempty"`
}

func (d Difference) String() string {
	text := fmt.Sprintf("%s: %s, from index %d", d.Argument, Plural(int(d.Elements), d.Type+" value"), d.First)
	if d.MaxError > 0 {
		text += fmt.Sprintf(", largest error %.3g", d.MaxError)
	}
	if d.NewNaNs > 0 {
		text += ", " + Plural(int(d.NewNaNs), "new NaN")
	}
	if d.BaselineError > 0 {
		text += fmt.Sprintf(" (two runs of the baseline differ by %.3g)", d.BaselineError)
	}
	return text
}

// Fails reports whether `kdev time --check` is to fail.
func (t Timing) Fails() bool {
	return t.Verdict != Faster && t.Verdict != SameSpeed || t.Outputs != Identical && t.Outputs != Close
}

// Microseconds words a time with three digits or more.
func Microseconds(us float64) string {
	if us >= 1000 {
		return fmt.Sprintf("%.0f", us)
	}
	return fmt.Sprintf("%.1f", us)
}

// String gives a line such as "softmax_fwd 61.6 → 48.2 µs (22% faster), outputs identical".
func (t Timing) String() string {
	if t.Verdict == Crashed || t.BeforeUS == 0 {
		return fmt.Sprintf("%s %s: %s", t.Name, t.Verdict, t.Reason)
	}
	change := fmt.Sprintf("%.0f%% %s", math.Abs(t.AfterUS/t.BeforeUS-1)*100, t.Verdict)
	switch t.Verdict {
	case SameSpeed:
		change = fmt.Sprintf("same within ±%.1f%%", (math.Abs(t.AfterUS/t.BeforeUS-1)+t.Noise)*100)
	case UnknownSpeed:
		change = "unknown: " + t.Reason
	default:
	}
	line := fmt.Sprintf("%s %s → %s µs (%s), outputs %s", t.Name, Microseconds(t.BeforeUS), Microseconds(t.AfterUS), change, t.Outputs)
	if len(t.Differences) > 0 {
		line += ": " + t.Differences[0].String()
	}
	return strings.Join(append([]string{line}, t.Notes...), "; ")
}

// TimedBuild is one point of a function's times over its builds.
type TimedBuild struct {
	Code    string    `json:"code"` // identifies its machine code
	Time    time.Time `json:"time"`
	US      float64   `json:"us"` // 0 if it crashed
	Outputs Outputs   `json:"outputs"`
	// Timing compares it with the captured build, and is nil for that one.
	Timing *Timing `json:"timing,omitempty"`
	// Diff leads from the sources of the captured build to its own. It is "" for the captured build.
	Diff string `json:"diff"`
}

// TimeSeries is the builds that were timed on one capture, oldest first.
type TimeSeries struct {
	Name   string
	Shape  Shape
	Builds []TimedBuild
}

// Best returns the index of the fastest build whose outputs are right, or -1.
func (s TimeSeries) Best() int {
	best := -1
	for i, b := range s.Builds {
		if (b.Outputs == Identical || b.Outputs == Close) && (best < 0 || b.US < s.Builds[best].US) {
			best = i
		}
	}
	return best
}

// TimingLines words timings with their kernels, and with their shapes where a function has several.
func TimingLines(timings []Timing) (lines []string) {
	count := map[[2]string]int{}
	for _, t := range timings {
		count[[2]string{t.Kernel, t.Name}]++
	}
	for _, t := range timings {
		if count[[2]string{t.Kernel, t.Name}] > 1 {
			t.Name += " [" + t.Shape.String() + "]"
		}
		lines = append(lines, t.Kernel+": "+t.String())
	}
	return lines
}
