package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/kdev-tools/kdev/internal/engine"
)

var (
	modelSteps     = flag.Int("model.steps", 80, "how many edits the model test makes in all")
	modelSeed      = flag.Uint64("model.seed", 1, "the seed of its first tree")
	modelCompilers = flag.String("model.compilers", "nvcc,clang", "the compilers that it takes in turn")
)

// stepsPerTree lets a tree grow tangled, and its untouched files old.
const stepsPerTree = 40

// Each tree is a subtest, so -test.parallel shards a long run, and its seed replays it.
func TestModel(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	counts := map[string]int{}
	t.Cleanup(func() { t.Logf("steps by result: %v", counts) })
	names := strings.Split(*modelCompilers, ",")
	for n := range uint64((*modelSteps + stepsPerTree - 1) / stepsPerTree) {
		seed := *modelSeed + n
		c := map[string]compiler{"nvcc": nvcc, "hipcc": hipcc, "clang": clang}[names[seed%uint64(len(names))]]
		t.Run(fmt.Sprintf("%s/seed %d", c.name, seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, c, rand.New(rand.NewPCG(seed, 0)))
			for range stepsPerTree {
				kind := w.step()
				mu.Lock()
				counts[kind]++
				mu.Unlock()
			}
		})
	}
}

// step edits the tree, has a clean compile judge kdev, and returns the kind of result.
func (w *world) step() string {
	edit := w.edit()
	w.diary = append(w.diary, fmt.Sprintf("%q", edit.script))
	if !strings.HasPrefix(edit.script, "export ") {
		edit.script = "set +e; " + edit.script + "; true" // An edit that does not fit the tree does nothing.
	}
	w.shell(edit.script)
	if w.IntN(4) == 0 { // A new process knows only what is in the cache.
		w.engine = engine.New(w.store)
	}
	result, now := w.judge(strings.Join(w.diary, "\n"))
	if edit.free && w.last.Status == engine.Good && result.Outcome == engine.Compiled {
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
