// Command bench measures the kdev binary beside its peers in one run, and prints a Markdown table.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
)

// experiment fills one or more rows of the table.
type experiment struct {
	name string
	// shape writes the tree that it runs on, unless one is given.
	shape func(*lab)
	run   func(*lab)
}

var experiments = []experiment{
	{"hit", manyHeaders, launcherHit},
	{"miss", likeGGML, launcherMiss},
	{"build-miss", smallCUDA, buildMiss},
	{"stale", manyHeaders, saveToStale},
	{"graph", likeHashcat, coldGraph},
	{"torch", torchExtension, torchKernel.run},
	{"mmvq", needsTree, manyInstances.run},
	{"thrust-kernel", besideThrust, thrustKernel.run},
	{"thrust-host", besideThrust, thrustHost.run},
	{"gemm-host", hopperGEMM, gemmHost.run},
	{"gemm-tile", hopperGEMM, gemmTile.run},
	{"hip", smallHIP, hipKernel.run},
	{"object", likeGGML, objectKernel.run},
	{"built", thousandKernels, builtProject},
	{"resident", likeCUTLASS, resident},
	{"growth", nil, growth},
}

// settings are the flags.
type settings struct {
	kdev, tree, kernel, header string
}

func main() { os.Exit(measure()) }

func measure() (status int) {
	var s settings
	flag.StringVar(&s.kdev, "kdev", "bin/kdev", "the `binary` to measure")
	flag.StringVar(&s.tree, "tree", "", "measure on a copy of this `folder`, not on generated trees")
	flag.StringVar(&s.kernel, "kernel", "", "the `source` to edit and compile (default: the first that suits)")
	flag.StringVar(&s.header, "header", "", "the `header` whose comment is reworded (default: the kernel's first)")
	var names []string
	for _, e := range experiments {
		names = append(names, e.name)
	}
	only := regexp.MustCompile("")
	flag.TextVar(only, "only", only, "run the experiments that match this `regexp`: "+strings.Join(names, ", "))
	flag.Parse()
	s.kdev, _ = filepath.Abs(s.kdev)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	fmt.Println("| work | kdev | peer | its figure | ratio | target |\n|---|---|---|---|---|---|")
	for _, e := range experiments {
		if !only.MatchString(e.name) || ctx.Err() != nil || e.name == "mmvq" && s.tree == "" && only.String() == "" {
			continue
		}
		if err := conduct(ctx, s, e); err != nil {
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", e.name, err)
			status = 1
		}
	}
	return status
}
