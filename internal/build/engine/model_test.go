package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
)

var (
	modelSteps     = flag.Int("model.steps", 80, "how many edits the model test makes in all")
	modelSeed      = flag.Uint64("model.seed", 1, "the seed of its first tree")
	modelCompilers = flag.String("model.compilers", "nvcc,clang", "the compilers that it takes in turn")
	modelWithin    = flag.Duration("model.within", 24*time.Hour, "make no more edits after this long")
)

// stepsPerTree lets a tree grow tangled, and its untouched files old.
const stepsPerTree = 40

// Each tree is a subtest, so -test.parallel shards a long run, and its seed replays it.
func TestModel(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	counts, total, start := map[string]int{}, 0, time.Now()
	t.Cleanup(func() { t.Logf("%d steps agreed with a clean compile: %v", total, counts) })
	names := strings.Split(*modelCompilers, ",")
	for n := range uint64((*modelSteps + stepsPerTree - 1) / stepsPerTree) {
		seed := *modelSeed + n
		c := map[string]compiler{"nvcc": nvcc, "hipcc": hipcc, "clang": clang}[names[seed%uint64(len(names))]]
		t.Run(fmt.Sprintf("%s/seed %d", c.name, seed), func(t *testing.T) {
			t.Parallel()
			var w *world
			for i := 0; i < stepsPerTree && time.Since(start) < *modelWithin; i++ {
				if w == nil {
					w = newWorld(t, c, rand.New(rand.NewPCG(seed, 0)))
				}
				kind := w.step()
				mu.Lock()
				counts[kind], total = counts[kind]+1, total+1
				mu.Unlock()
			}
		})
	}
}

func (w *world) apply(edit change, when string) {
	w.diary = append(w.diary, fmt.Sprintf("%s%q", when, edit.script))
	if !strings.HasPrefix(edit.script, "export ") {
		edit.script = "set +e; " + edit.script + "; true" // An edit that does not fit the tree does nothing.
	}
	w.shell(edit.script)
}

// step edits the tree, has a clean compile judge kdev, and returns the kind of result.
func (w *world) step() string {
	edit := w.edit()
	w.apply(edit, "")
	if w.IntN(4) == 0 { // A new process knows only what is in the cache.
		w.engine = engine.New(w.store)
	}
	if !edit.free && w.IntN(8) == 0 {
		w.interrupt()
	}
	result, now := w.agreeWithCompiler(strings.Join(w.diary, "\n"))
	if edit.free && w.last.Status == engine.Good && result.Outcome == model.Compiled {
		w.t.Fatalf("a needless compile (%s) after\n%s", result.Reason, strings.Join(w.diary, "\n"))
	}
	before := w.code
	w.last, w.code = result, now.code
	switch {
	case result.Status == engine.Failed:
		return "failed"
	case now.code != before:
		return string(result.Outcome) + ", other code"
	}
	return string(result.Outcome) + ", same code"
}

// interrupt runs a build during which a second edit lands, so that the next one meets what it stored.
func (w *world) interrupt() {
	edit, when, done := w.edit(), moment(w.IntN(int(afterCompile)+1)), false
	_, err := w.meddle(func(now moment) {
		if now == when && !done {
			done = true
			w.apply(edit, fmt.Sprintf("at moment %d: ", when))
		}
	})
	if !strings.Contains(edit.script, "../bin") { // A compiler that is gone cannot start.
		must(w.t, err)
	}
}
