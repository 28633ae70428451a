//go:build !quick

package gpubin

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
)

// figure finds the number that a pattern captures, or 0.
func figure(text, pattern string) int {
	m := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	n, _ := strconv.Atoi(m[1])
	return n
}

func TestResourcesMatchPtxas(t *testing.T) {
	path := build(t, testdata(t, "pressure.cu"), nvccFatbin+" -Xptxas -v 2> out.log")
	b, reports := mustRead(t, path), strings.Split(string(contents(t, path+".log")), "Compiling entry function ")[1:]
	if len(reports) != 9 {
		t.Fatalf("%d reports", len(reports))
	}
	for _, report := range reports {
		quoted := strings.Split(report, "'")
		f := function(t, b, quoted[1], quoted[3])
		got := [4]int{f.Registers, f.Spills, f.Shared, f.Stack}
		want := [4]int{
			figure(report, `(\d+) registers`), figure(report, `(\d+) bytes spill stores`),
			figure(report, `(\d+) bytes smem`), figure(report, `(\d+) bytes stack frame`),
		}
		if got != want {
			t.Errorf("%s for %s: registers, spills, shared and stack are %v, want %v", f.Name, f.Arch, got, want)
		}
	}
	if f := function(t, b, "spills", "sm_90"); f.Spills == 0 {
		t.Error("nothing was spilled")
	}
	// 228 KiB hold 7 blocks of 32,000 + 1,024 bytes, each of 2 warps.
	if f := function(t, b, "tiled", "sm_90"); f.Occupancy != 14.0/64 {
		t.Errorf("occupancy %v", f.Occupancy)
	}
}

func TestNvidiaOccupancyMatchesTheToolkit(t *testing.T) {
	type question struct {
		sm int
		f  model.Function
	}
	var questions []question
	var input strings.Builder
	for _, sm := range []int{70, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121} {
		warps, _, sharedKiB := nvidiaLimits(sm)
		for _, registers := range []int{16, 33, 72, 129, 255} {
			for _, shared := range []int{0, 3000, 20000} {
				for _, threads := range []int{32, 96, 256, 1024} {
					questions = append(questions, question{sm, model.Function{Registers: registers, Shared: shared, MaxThreads: threads}})
					fmt.Fprintln(&input, sm, warps*nvidiaWarp, sharedKiB<<10, registers, shared, threads)
				}
			}
		}
	}
	calculator := build(t, testdata(t, "occupancy.cpp"), "cp k.cu k.cpp; nvcc -c k.cpp; g++ k.o -o out")
	answers := strings.Fields(string(contents(t, build(t, input.String(), calculator+" < k.cu > out"))))
	for i, q := range questions {
		warps, _, _ := nvidiaLimits(q.sm)
		blocks := nvidiaOccupancy(q.sm, &q.f) * float64(warps*nvidiaWarp) / float64(q.f.MaxThreads)
		if got := fmt.Sprint(math.Round(blocks)); got != answers[i] {
			t.Errorf("sm_%d, %d registers, %d shared, %d threads: %s blocks, want %s", q.sm, q.f.Registers, q.f.Shared, q.f.MaxThreads, got, answers[i])
		}
	}
}

func TestAMDResourcesMatchClang(t *testing.T) {
	var source strings.Builder
	for _, register := range []string{"v20", "v70", "v130", "s95"} {
		fmt.Fprintf(&source, "kernel __attribute__((reqd_work_group_size(64, 1, 1)))\n"+
			"void %s(global int* p) { __asm volatile(\"\" ::: \"%[1]s\"); }\n", register)
	}
	source.WriteString(`kernel void tiled(global int* p) {
		local volatile int tile[5000]; volatile int stack[9]; tile[*p] = stack[*p]; }`)
	for _, arch := range []string{"gfx803", "gfx908", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1102", "gfx1151", "gfx1201"} {
		clang := "clang-19 -nogpulib -target amdgcn-amd-amdhsa -mcpu=" + arch
		path := build(t, source.String(), clang+" -x cl -O2 -S k.cu -o out.s;"+clang+" -c out.s -o out")
		b, text := mustRead(t, path), string(contents(t, path+".s"))
		for _, name := range []string{"v20", "v70", "v130", "s95", "tiled"} {
			_, report, _ := strings.Cut(text, "\n"+name+":")
			f := function(t, b, name, arch)
			got := [4]int{f.Registers, f.Shared, f.Stack, int(math.Round(f.Occupancy * float64(amdLimits(arch).waves)))}
			want := [4]int{
				figure(report, `; NumVgprs: (\d+)`), figure(report, `; LDSByteSize: (\d+)`),
				figure(report, `; ScratchSize: (\d+)`), figure(report, `; Occupancy: (\d+)`),
			}
			if got != want {
				t.Errorf("%s for %s: registers, shared, stack and waves are %v, want %v", name, arch, got, want)
			}
		}
	}
}
