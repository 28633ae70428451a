package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// compare times an action under a light and a heavy load by turns, and reports the medians with their ratio.
func compare(b *testing.B, light, heavy func(round int)) {
	var times [2][]time.Duration
	for round := 0; b.Loop(); round++ {
		for i, act := range []func(int){light, heavy} {
			start := time.Now()
			act(round)
			times[i] = append(times[i], time.Since(start))
		}
	}
	median := func(all []time.Duration) float64 {
		return 1000 * slices.Sorted(slices.Values(all))[len(all)/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "light-ms")
	b.ReportMetric(median(times[1]), "heavy-ms")
	b.ReportMetric(median(times[1])/median(times[0]), "ratio")
}

func settled(b *testing.B, kernels int) *site {
	s := newSite(b, crowd(kernels-1))
	s.await(func(now *model.Snapshot) bool { return now.LastSave().Stage == model.Done })
	return s
}

// saveNewShader gives one.comp code that the cache has not seen.
func (s *site) saveNewShader() {
	s.write("one.comp", shader(fmt.Sprintf("x = %d.0;", time.Now().UnixMicro()%1e7)))
}

// BenchmarkManyKernels compares 50 kernels with 5,000, in the browser.
func BenchmarkManyKernels(b *testing.B) {
	few, many := settled(b, 50), settled(b, 5000)
	b.Run("save", func(b *testing.B) {
		saveShows := func(s *site) func(int) {
			page := s.open(b, "/")
			return func(round int) {
				s.saveNewShader()
				page.see("#last-save", fmt.Sprintf("Save %d,", round+1), "1 compiled")
			}
		}
		compare(b, saveShows(few), saveShows(many))
	})
	b.Run("filter", func(b *testing.B) {
		filterShows := func(s *site) func(int) {
			page := s.open(b, "/")
			return func(round int) {
				text, shows := "", `$("tr.source")`
				if round%2 == 0 {
					text, shows = "one", "!"+shows
				}
				page.eval(fmt.Sprintf(`($("#filter").value = %q, $("#filter").dispatchEvent(new Event("input", { bubbles: true })))`, text))
				page.await(shows)
			}
		}
		compare(b, filterShows(few), filterShows(many))
	})
}

// BenchmarkLongLog times a compiler's new line until the browser has it, after 5 kB of log and after 50 MB.
func BenchmarkLongLog(b *testing.B) {
	lineShows := func(size int) func(int) {
		s, pipe := newTalker(b)
		page := s.open(b, "/kernel?kernel=talk.comp")
		say := func(text, last string) {
			_, err := pipe.WriteString(text + last + "\n")
			s.must(err)
			page.see("#lines div:last-child", last)
		}
		const line = "            instantiation of \"void tile<T, N>::load(const T *) [with T=float, N=128]\" at line 4711\n"
		say(strings.Repeat(line, size/len(line)), "ready")
		return func(round int) { say("", fmt.Sprint("round ", round)) }
	}
	compare(b, lineShows(5e3), lineShows(50e6))
}

// BenchmarkManyClients times a save until the loop has built it, with no client and with 50, one of them stalled.
func BenchmarkManyClients(b *testing.B) {
	alone, watched := settled(b, 5000), settled(b, 5000)
	watched.stall("/")
	for i := range 49 {
		conn, _ := watched.dial([]string{"/", "/", "/kernel?kernel=one.comp", "/timeline"}[i%4], watched.bearer())
		go func() {
			for err := error(nil); err == nil; {
				_, _, err = conn.ReadMessage()
			}
		}()
	}
	saveBuilds := func(s *site) func(int) {
		return func(round int) {
			s.saveNewShader()
			s.await(func(now *model.Snapshot) bool { return now.LastSave().Number > round && now.LastSave().Compiles > 0 })
		}
	}
	compare(b, saveBuilds(alone), saveBuilds(watched))
}
