package main

import (
	"fmt"
	"slices"
	"time"
)

// medians takes turns among some measurements, after a round that warms them up.
func medians(rounds int, measures ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(measures))
	for range rounds + 1 {
		for i, measure := range measures {
			samples[i] = append(samples[i], measure())
		}
	}
	var middle []time.Duration
	for _, s := range samples {
		middle = append(middle, slices.Sorted(slices.Values(s[1:]))[rounds/2])
	}
	return middle
}

func show(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

func row(work, ours, peer, theirs, ratio, target string, met bool) {
	if !met {
		target += ": **missed**"
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", work, ours, peer, theirs, ratio, target)
}

func ratio(ours, theirs time.Duration) string {
	return fmt.Sprintf("%.2f×", ours.Seconds()/theirs.Seconds())
}

func atMost(target float64, work, peer string, ours, theirs time.Duration) {
	row(work, show(ours), peer, show(theirs), ratio(ours, theirs), fmt.Sprintf("at most %g×", target), ours.Seconds() <= target*theirs.Seconds())
}

func faster(target float64, work, peer string, ours, theirs time.Duration) {
	ratio := theirs.Seconds() / ours.Seconds()
	row(work, show(ours), peer, show(theirs), fmt.Sprintf("%.1f× faster", ratio), fmt.Sprintf("at least %g×", target), ratio >= target)
}

func under(target float64, work, unit string, value float64) {
	row(work, fmt.Sprintf("%.3g%s", value, unit), "", "", "", fmt.Sprintf("under %g%s", target, unit), value < target)
}
