package parallel

import (
	"slices"
	"testing"
)

func TestEachCallsOnceForEachNumber(t *testing.T) {
	for _, n := range []int{0, 1, batch, 5*batch + 1} {
		calls := make([]int, n)
		Each(n, func(i int) { calls[i]++ })
		if !slices.Equal(calls, slices.Repeat([]int{1}, n)) {
			t.Errorf("for %d numbers, the calls were %v", n, calls)
		}
	}
}
