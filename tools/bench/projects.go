package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func saveToStale(l *lab) {
	ws := l.open()
	k, header := l.pick(ws, ""), l.pickHeader(ws)
	l.isolate(k, deviceCode)
	save := l.editor(header, "#define EDITED %d")
	ours := func() time.Duration {
		server, address := l.serve()
		defer server.stop()
		page := l.openPage(address)
		page.await("fresh")
		return medians(21, func() time.Duration {
			time.Sleep(time.Second)
			start := time.Now()
			save()
			page.await("stale|queued|compiling")
			defer page.await("fresh")
			return time.Since(start)
		})[0]
	}()
	peer := l.start("watchexec", "--quiet", "--shell=none", "--", "echo", "started")
	defer peer.stop()
	peer.await("started")
	theirs := medians(21, func() time.Duration {
		time.Sleep(time.Second / 2)
		return peer.reaction(save, "started")
	})[0]
	atMost(0.5, "save → stale on the page", "watchexec, save → command start", ours, theirs)
}

func coldGraph(l *lab) {
	type entry struct {
		Directory string   `json:"directory"`
		File      string   `json:"file"`
		Arguments []string `json:"arguments"`
	}
	var database []entry
	ws := l.open()
	nvcc, _ := exec.LookPath("nvcc")
	toolkit, _ := filepath.Glob(filepath.Dir(nvcc) + "/../targets/*/include")
	for _, k := range ws.Project.Kernels {
		args := []string{"clang-19", "-x", "cl", "-cl-no-stdinc"}
		if k.Job.Language != lang.OpenCL {
			args = []string{"clang-19", "-x", "c++", "-std=c++17"}
			for _, folder := range toolkit {
				args = append(args, "-I"+folder, "-I"+folder+"/cccl")
			}
		}
		for _, folder := range slices.Concat(k.Job.Search.Quote, k.Job.Search.Angle) {
			args = append(args, "-I"+folder.Path)
		}
		for _, define := range k.Job.Search.Defines {
			args = append(args, "-D"+define)
		}
		database = append(database, entry{k.Job.Command.Dir, k.Job.Source, append(args, "-c", k.Job.Source)})
	}
	text, err := json.Marshal(database)
	l.must(err)
	l.must(os.WriteFile(l.scratch+"/commands.json", text, 0o600))
	m := medians(7, l.timer(l.kdev, "affected", l.pickHeader(ws)), l.timer("clang-scan-deps-19", "-compilation-database", l.scratch+"/commands.json"))
	faster(5, fmt.Sprintf("cold graph, %d kernels", len(database)), "clang-scan-deps", m[0], m[1])
}

// builtProject has ninja build every kernel through the launcher, so that both know of them.
func builtProject(l *lab) {
	ws := l.open()
	header, rules := l.pickHeader(ws), "builddir = "+l.scratch+"\nrule cc\n  command = $line\n  depfile = $out.d\n  deps = gcc\n"
	escape := strings.NewReplacer("$", "$$", " ", "$ ", ":", "$:").Replace
	for i, k := range ws.Project.Kernels {
		output := fmt.Sprintf("%s/out/%d.cubin", l.scratch, i)
		line := workspace.Quote(append(compile(k, deviceCode, output), "-MD", "-MF", output+".d")...)
		rules += fmt.Sprintf("build %s: cc %s\n  line = %s\n", escape(output), escape(k.Source), escape(line))
	}
	l.write("build.ninja", rules)
	l.time(l.kdev, "run", "--", "ninja")
	l.time(l.kdev, "build")
	l.waitForStamps()
	l.time(l.kdev, "build")
	m := medians(51, l.timer(l.kdev, "build"), l.timer("ninja"))
	atMost(2, fmt.Sprintf("`kdev build` with nothing to do, %d kernels", len(ws.Project.Kernels)), "ninja", m[0], m[1])

	save := l.editor(header, newComment)
	ours := func() time.Duration {
		server, _ := l.serve()
		defer server.stop()
		return medians(7, func() time.Duration {
			l.waitForStamps()
			return server.reaction(save, "no machine code changed")
		})[0]
	}()
	faster(100, fmt.Sprintf("comment reworded in a header of %d kernels → all fresh", len(ws.Finder().Affected(ws.Abs(header)))), "ninja", ours, l.time("ninja"))
}

// idleServer starts a server that compiles nothing.
func idleServer(l *lab) *talker {
	config, _ := os.ReadFile(filepath.Join(l.root, "kdev.toml")) // There may be none.
	l.write("kdev.toml", "max_background = 0\n"+string(config))
	server, _ := l.serve()
	return server
}

func resident(l *lab) {
	ws := l.open()
	save, server := l.editor(l.pickHeader(ws), newComment), idleServer(l)
	defer server.stop()
	server.reaction(save, "reaches")
	const rest, span = 5 * time.Second, 30 * time.Second
	time.Sleep(rest)
	before := server.worked()
	time.Sleep(span)
	under(150, fmt.Sprintf("peak memory of a server, %d kernels", len(ws.Project.Kernels)), " MB", server.megabytes())
	under(0.5, "that server when idle", "% of a core", 100*(server.worked()-before).Seconds()/span.Seconds())
}

// growth compares a tree with one a tenth of its size.
func growth(l *lab) {
	var start, save [2]time.Duration
	var memory [2]float64
	for i, kernels := range []int{1000, 10_000} {
		l.root = filepath.Join(l.scratch, fmt.Sprint(kernels))
		library(l, kernels, 9, 100)
		l.waitForStamps()
		l.time(l.kdev, "affected", "k/7/p0.h") // Both trees are then in the system's file cache.
		began := time.Now()
		server, edit := idleServer(l), l.editor("k/7/p0.h", "#define EDITED %d")
		start[i] = time.Since(began)
		time.Sleep(start[i]) // It looks at the tree once more, in the background.
		save[i] = medians(11, func() time.Duration {
			time.Sleep(time.Second / 2)
			return server.reaction(edit, "reaches 1 kernel")
		})[0]
		memory[i] = server.megabytes()
		server.stop()
	}
	const peer = "a tenth of that tree"
	atMost(10, "start, 10,000 kernels in 100,000 files", peer, start[1], start[0])
	row("its peak memory", fmt.Sprintf("%.0f MB", memory[1]), peer, fmt.Sprintf("%.0f MB", memory[0]), fmt.Sprintf("%.2f×", memory[1]/memory[0]), "at most 10×", memory[1] <= 10*memory[0])
	row("a save there that reaches 1 kernel", show(save[1]), peer, show(save[0]), ratio(save[1], save[0]), "", true)
}
