package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
)

// saving is an experiment on a server with one kernel, which is edited again and again.
type saving struct {
	work     string
	language lang.Language
	product  product
	// old is text in the source, which each save replaces by another of the values.
	old    string
	values func(n int) string
	// verdict matches the server's line for such a save.
	verdict string
	rounds  int
	// The targets are how much faster than the compiler the verdict and the whole result should be. 0 is none.
	verdictTarget, wholeTarget float64
}

const (
	codeVerdict = `reaches 1 kernel: \d+ functions? changed`
	hostVerdict = `reaches 1 kernel: .*host code changed`
)

func numbered(format string) func(int) string {
	return func(n int) string { return fmt.Sprintf(format, n+3) }
}

var (
	torchKernel = saving{"a PyTorch extension", lang.CUDA, object, "* factor", numbered("* factor + %d"), codeVerdict, 3, 30, 3}
	// This one is for ggml's own tree.
	manyInstances = saving{"ggml's mmvq.cu", lang.CUDA, deviceCode, "+= vec_dot_q_cuda(", numbered("+= %d * vec_dot_q_cuda("), codeVerdict, 3, 20, 0}
	thrustKernel  = saving{"a kernel beside Thrust", lang.CUDA, deviceCode, "* 2", numbered("* %d"), codeVerdict, 7, 10, 0}
	thrustHost    = saving{"a host string beside Thrust", lang.CUDA, deviceCode, `"sum`, numbered(`"sum %d`), hostVerdict, 7, 10, 0}
	// These two also suit CUTLASS's example 48.
	gemmHost = saving{"a host string beside a CUTLASS GEMM", lang.CUDA, deviceCode, "Disposition", numbered("Disposition %d"), hostVerdict, 3, 10, 0}
	gemmTile = saving{"a CUTLASS GEMM's tile size", lang.CUDA, deviceCode, "Shape<_128,_128,_32>", func(n int) string {
		return fmt.Sprintf("Shape<_128,_%d,_32>", []int{64, 96, 192, 160, 32, 224}[n])
	}, codeVerdict, 3, 1.4, 0}
	hipKernel    = saving{"HIP", lang.HIP, deviceCode, "*= 2", numbered("*= %d"), codeVerdict, 7, 5, 0}
	objectKernel = saving{"a small kernel built with `-c`", lang.CUDA, object, "factor * x[i]", numbered("factor * x[i] + %d"), codeVerdict, 7, 0, 0}
)

func (s saving) run(l *lab) {
	k := l.pick(l.open(), s.language)
	l.isolate(k, s.product)
	text, err := os.ReadFile(filepath.Join(l.root, k.Source))
	l.must(err)
	if !strings.Contains(string(text), s.old) {
		l.must(fmt.Errorf("%s has no %q to edit", k.Source, s.old))
	}
	save := func() {
		l.write(k.Source, strings.Replace(string(text), s.old, s.values(l.edits), 1))
		l.edits++
	}
	server, _ := l.serve()
	defer server.stop()
	var start time.Time
	var first time.Duration
	command := compile(k, s.product, l.scratch+"/out")
	m := medians(s.rounds, func() time.Duration {
		start = time.Now()
		took := server.reaction(save, s.verdict)
		if first == 0 {
			first = took
		}
		return took
	}, func() time.Duration {
		l.time(l.kdev, "wait")
		defer func() { // The confirmation of a preview is no answer to the next save.
			l.write("between.cuh", start.String())
			server.await("between.cuh")
			l.waitForStamps()
		}()
		return time.Since(start)
	}, l.timer(command...))
	peer := "`" + filepath.Base(command[0]) + "`, " + string(s.product)
	compare := func(target float64, work string, ours time.Duration) {
		if target > 0 {
			faster(target, work+", "+s.work, peer, ours, m[2])
		} else {
			row(work+", "+s.work, show(ours), peer, show(m[2]), ratio(ours, m[2]), "", true)
		}
	}
	compare(s.verdictTarget, "save → verdict", m[0])
	compare(0, "the server's first save → verdict", first)
	compare(s.wholeTarget, "save → exact result", m[1])
}

// needsTree is the shape of an experiment that has no generated tree.
func needsTree(l *lab) { l.must(errors.New("give it a real tree, with -tree and -kernel")) }

// withLibraries configures k.cu with the headers of PyTorch and CUTLASS, which .ci/env lists.
func withLibraries(l *lab, arch string, flags ...string) {
	for _, folder := range filepath.SplitList(os.Getenv("KDEV_BENCH_INCLUDE")) {
		flags = append(flags, "-isystem", folder)
	}
	l.write("kdev.toml", fmt.Sprintf("arch = [%q]\n[[kernel]]\nsrc = 'k.cu'\nflags = ['--expt-relaxed-constexpr', '%s']\n", arch, strings.Join(flags, "', '")))
}

func torchExtension(l *lab) {
	withLibraries(l, "sm_90", "-std=c++20", "-Xcompiler", "-fPIC")
	l.write("k.cu", `#include <torch/extension.h>

template <class T> __global__ void scale(torch::PackedTensorAccessor32<T, 1, torch::RestrictPtrTraits> x, float factor) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < x.size(0)) x[i] = x[i] * factor;
}

void run(torch::Tensor x, double by) {
  TORCH_CHECK(x.dim() == 1, "x must be a vector");
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "scale", [&] {
    scale<scalar_t><<<(x.numel() + 255) / 256, 256>>>(x.packed_accessor32<scalar_t, 1, torch::RestrictPtrTraits>(), by);
  });
}

PYBIND11_MODULE(scale, m) { m.def("run", &run); }
`)
}

func besideThrust(l *lab) {
	l.write("k.cu", `#include <iostream>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

__global__ void scale(float *x) { x[threadIdx.x] = sqrtf(x[threadIdx.x]) * 2; }

int main() {
  thrust::device_vector<float> x(256, 1);
  scale<<<1, 256>>>(thrust::raw_pointer_cast(x.data()));
  std::cout << "sum " << thrust::reduce(x.begin(), x.end()) << std::endl;
}
`)
}

// hopperGEMM has a kernel of the kind that CUTLASS's example 48 has.
func hopperGEMM(l *lab) {
	withLibraries(l, "sm_90a", "-DNDEBUG")
	l.write("k.cu", `#include <iostream>
#include <cutlass/cutlass.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>

using namespace cute;
namespace mainloop = cutlass::gemm::collective;
namespace epilogue = cutlass::epilogue::collective;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;
using Block = Shape<_128,_128,_32>;
using Cluster = Shape<_1,_2,_1>;
using Store = epilogue::CollectiveBuilder<cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Block, Cluster, epilogue::EpilogueTileAuto,
    float, float, float, Columns, 4, float, Columns, 4, epilogue::EpilogueScheduleAuto>::CollectiveOp;
using Multiply = mainloop::CollectiveBuilder<cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, float, Rows, 4, float, Columns, 4, float,
    Block, Cluster, mainloop::StageCountAutoCarveout<sizeof(Store::SharedStorage)>, mainloop::KernelScheduleAuto>::CollectiveOp;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<cutlass::gemm::kernel::GemmUniversal<Shape<int,int,int>, Multiply, Store>>;

void multiply(const Gemm::Arguments &arguments, void *workspace) {
  bool ran = Gemm().run(arguments, workspace) == cutlass::Status::kSuccess;
  std::cout << "Disposition: " << ran << std::endl;
}
`)
}
