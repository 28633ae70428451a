//go:build !quick

package preview

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

var (
	modelTree   = flag.String("model.tree", "testdata/tree", "the project whose kernels are edited, on a copy")
	modelSteps  = flag.Int("model.steps", 20, "how many edits the model test makes in all")
	modelSeed   = flag.Int("model.seed", 1, "the seed of its first run, which also picks the kernel")
	modelWithin = flag.Duration("model.within", 24*time.Hour, "make no more edits after this long")
)

const stepsPerRun = 10

// TestModel makes random edits, and has the full compile judge each preview.
// Each run is a subtest, so -test.parallel shards a long one, and its seed replays it.
func TestModel(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	counts, start := map[string]int{}, time.Now()
	t.Cleanup(func() {
		for _, kind := range slices.Sorted(maps.Keys(counts)) {
			t.Logf("%5d %s", counts[kind], kind)
		}
		if counts["changed code: previewed"] == 0 {
			t.Error("no change was previewed")
		}
	})
	for seed := *modelSeed; seed < *modelSeed+*modelSteps/stepsPerRun; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			if t.Parallel(); time.Since(start) > *modelWithin {
				return
			}
			d, random := newDesk(t, *modelTree, "", seed), rand.New(rand.NewPCG(uint64(seed), 0))
			for i := 0; i < stepsPerRun && time.Since(start) < *modelWithin; i++ {
				kind := d.step(random)
				mu.Lock()
				counts[kind]++
				mu.Unlock()
			}
		})
	}
}

// step makes an edit, and returns what the compile and the preview made of it.
func (d *desk) step(random *rand.Rand) string {
	path, line := d.pickLine(random)
	text := d.read(path)
	lines := strings.Split(text, "\n")
	was := lines[line]
	for lines[line] == was {
		lines[line] = edited(was, random)
	}
	d.write(path, strings.Join(lines, "\n"))
	news, r := d.preview(), d.build()
	if news != nil && r.Refutes(news) {
		d.Errorf("%s, %s:%d: %q became %q, and the preview was wrong: %+v", d.kernel.Name, d.ws.Show(path), line+1, was, lines[line], news)
	}
	if r.Result.Status != engine.Good {
		d.write(path, text)
	}
	kind := outcome(r, news)
	d.Logf("%s, %s:%d: %s: %s", d.kernel.Name, d.ws.Show(path), line+1, kind, strings.TrimSpace(lines[line]))
	return kind
}

func outcome(r *workspace.Report, n *model.EarlyNews) string {
	real := "same code"
	if r.Result.Status != engine.Good {
		real = "failed"
	} else if r.Since.Changed {
		real = "changed code"
	}
	switch {
	case n == nil:
		return real + ": no preview"
	case r.Refutes(n):
		return real + ": WRONG PREVIEW"
	case n.From == model.HostOnly:
		return real + ": called host only"
	case n.Diagnostics != nil:
		return real + ": error previewed"
	}
	return real + ": previewed"
}

// pickLine chooses a statement in a function that the kernel's own file defines or names, or that one of those names.
func (d *desk) pickLine(random *rand.Rand) (path string, line int) {
	in, _ := d.ws.History.Inputs(d.ws.History.Kernel(d.kernel.Name).Last().Inputs)
	type statement struct {
		path string
		line int
	}
	var all []statement
	own := d.read(d.kernel.Job.Source)
	for _, path := range slices.Sorted(maps.Keys(in.Sources)) {
		text := d.read(path)
		lines, defined := strings.Split(text, "\n"), syntax.Parse(path, []byte(text)).Definitions()
		for _, name := range slices.Sorted(maps.Keys(defined)) {
			for _, at := range defined[name] {
				for line := at.Line; line < at.EndLine-1 && (len(in.Sources) < 5 || strings.Contains(own, name+"(") || strings.Contains(own, name+"<")); line++ {
					if trimmed := strings.TrimSpace(lines[line]); strings.HasSuffix(trimmed, ";") && !strings.HasPrefix(trimmed, "/") {
						all = append(all, statement{path, line})
					}
				}
			}
		}
	}
	chosen := all[random.IntN(len(all))]
	return chosen.path, chosen.line
}

// edited returns a line with one random change, or as it is.
func edited(line string, random *rand.Rand) string {
	replace := func(pattern string, with func(old string) string) string {
		found := regexp.MustCompile(pattern).FindAllStringIndex(line, -1)
		if len(found) == 0 {
			return line
		}
		at := found[random.IntN(len(found))]
		return line[:at[0]] + with(line[at[0]:at[1]]) + line[at[1]:]
	}
	switch random.IntN(12) {
	case 0, 1, 2, 3:
		return replace(`\b[0-9]+\b`, func(old string) string {
			n, _ := strconv.Atoi(old)
			return strconv.Itoa(max(2*n, 1))
		})
	case 4, 5, 6:
		return replace(` [-+*] | [-+]= `, func(old string) string { return strings.NewReplacer("+", "-", "-", "+", "*", "+").Replace(old) })
	case 7:
		return replace(`= [^;=]+;`, func(old string) string { return "= max(1.0f * (" + old[2:len(old)-1] + "), 0.25f);" })
	case 8:
		return replace(`"[^"]*"`, func(old string) string { return `"now ` + old[1:] })
	case 9:
		return replace(`\b[a-z]\w+\b`, func(old string) string { return old + "_typo" })
	case 10:
		return replace(`^\s*[\w\[\] ]+ [-+*]?= .*;$`, func(string) string { return ";" })
	}
	return replace(`;$`, func(string) string { return ";\nprintf(\"here\\n\");" })
}
