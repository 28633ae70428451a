package depgraph

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func code(bytes int) string {
	const line = "  w[0] = hc_rotl32 (w[1], 7) + digest[2];\n"
	return strings.Repeat("// One round.\n#define STEP(a, b) ((a) ^ (b))\n"+strings.Repeat(line, 24), bytes/(25*len(line))+1)
}

// likeHashcat has 1,380 kernels in 27 MB, with computed includes.
func likeHashcat(b *testing.B) *project {
	p := newProject(b)
	includes := func(from, n int) (text string) {
		for i := range n {
			text += fmt.Sprintf("#include M2S(INCLUDE_PATH/inc_%d.cl)\n", (from+i)%100)
		}
		return text
	}
	for i := range 100 {
		p.write(fmt.Sprintf("cl/inc_%d.cl", i), includes(0, 4)+code(60_000))
	}
	for i := range 1380 {
		name := fmt.Sprintf("cl/m%d.cl", i)
		p.write(name, includes(i, 8)+code(15_000))
		p.units[name] = p.unit(name, "-I.", "-DINCLUDE_PATH=cl", "-DXM2S(x)=#x", "-DM2S(x)=XM2S(x)")
	}
	return p
}

// library has kernels with private headers over shared ones, each of which includes eight more.
func library(b *testing.B, kernels, private, shared int) *project {
	p := newProject(b)
	for i := range shared {
		text := ""
		for j := range 8 {
			text += fmt.Sprintf("#include \"lib/h%d.h\"\n", (i*8+j+1)%shared)
		}
		p.write(fmt.Sprintf("include/lib/h%d.h", i), text+code(20_000))
	}
	for i := range kernels {
		name, text := fmt.Sprintf("k/%d/k.cu", i), "#include <lib/h0.h>\n"
		for j := range private {
			text += fmt.Sprintf("#include \"p%d.h\"\n", j)
			p.write(fmt.Sprintf("k/%d/p%d.h", i, j), code(0))
		}
		p.write(name, text)
		p.units[name] = p.unit(name, "-Iutil", "-Iinclude")
	}
	return p
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// measure times making a graph, and reports the memory that it keeps.
func measure(b *testing.B, p *project, fill func()) {
	before := heap()
	for b.Loop() {
		p.Graph = New()
		p.Set(p.units)
		fill()
	}
	b.ReportMetric(heap()-before, "MB-kept")
	runtime.KeepAlive(fill)
}

func BenchmarkColdHashcat(b *testing.B) {
	p := likeHashcat(b)
	measure(b, p, func() { p.Folders() })
}

func BenchmarkGrowth(b *testing.B) {
	for _, kernels := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(kernels), func(b *testing.B) {
			p := library(b, kernels, 9, 50)
			b.Run("cold", func(b *testing.B) { measure(b, p, func() { p.Folders() }) })
			b.Run("save", func(b *testing.B) {
				p.Set(p.units)
				p.Folders()
				for i := 0; b.Loop(); i++ {
					p.save("k/7/p0.h", fmt.Sprintf("#include <new%d.h>", i), "k/7/k.cu")
				}
			})
		})
	}
}

// Each of 1,084 kernels reads 700 project headers and 1,000 system headers, and looks at 5,000 other paths in vain.
func BenchmarkCUTLASS(b *testing.B) {
	p := library(b, 1084, 0, 700)
	var read, absent []string
	for i := range 700 {
		read = append(read, p.abs(fmt.Sprintf("include/lib/h%d.h", i)))
	}
	p.write("sdk/bin/nvcc", "")
	for i := range 1000 {
		p.write(fmt.Sprintf("sdk/include/s%d.h", i), "")
		read = append(read, p.abs(fmt.Sprintf("sdk/bin/../include/s%d.h", i)))
		for j := range 5 {
			absent = append(absent, p.abs(fmt.Sprintf("path%d/s%d.h", j, i)))
		}
	}
	correct := func() {
		for name, unit := range p.units {
			p.Correct(name, append(read, unit.Source), absent)
		}
	}
	b.Run("correct", func(b *testing.B) { measure(b, p, correct) })
	b.Run("scan and correct", func(b *testing.B) {
		p.Graph = New()
		measure(b, p, func() { p.Folders(); correct() })
	})
	b.Run("save", func(b *testing.B) {
		p.Set(p.units)
		for name := range p.units {
			p.MarkStale(name)
		}
		p.Folders()
		for b.Loop() {
			p.Update(read[:1])
		}
	})
}
