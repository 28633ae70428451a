package main

import (
	"fmt"
	"strings"
)

// filler is about so many bytes of code that only has to be scanned.
func filler(bytes int) string {
	const line = "  w[0] = rotate (w[1], 7) + digest[2];\n"
	return strings.Repeat("// One round.\n#define STEP(a, b) ((a) ^ (b))\n"+strings.Repeat(line, 24), bytes/(25*len(line))+1)
}

func lines(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

// manyHeaders has a kernel that reads 150 headers of its own, and the toolkit's.
func manyHeaders(l *lab) {
	l.write("k.cu", lines(150, func(i int) string {
		l.write(fmt.Sprintf("include/h%d.cuh", i), "#pragma once\n"+lines(40, func(j int) string {
			return fmt.Sprintf("template <class T> __device__ T op_%d_%d(T x) { return x * %d + 1; }", i, j, j)
		}))
		return fmt.Sprintf(`#include "h%d.cuh"`, i)
	})+"#include <cuda_fp16.h>\n#include <vector>\n__global__ void k(float *x) { *x = op_1_2(*x); }\n")
}

// likeGGML has a small kernel with a launcher, over the kind of headers that ggml's common.cuh pulls in.
func likeGGML(l *lab) {
	var includes string
	for name := range strings.FieldsSeq("cuda.h cuda_runtime.h cuda_fp16.h cuda_bf16.h cuda_fp8.h array algorithm memory string unordered_map vector") {
		includes += "#include <" + name + ">\n"
	}
	l.write("common.cuh", "#pragma once\n"+includes+"struct context { std::string name; std::vector<cudaStream_t> streams; };\n")
	l.write("scale.cu", `#include "common.cuh"
static __global__ void scale(const float *x, float *y, float factor, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) y[i] = factor * x[i];
}
void launch(context &c, const float *x, float *y, int n) { scale<<<(n + 255) / 256, 256, 0, c.streams[0]>>>(x, y, 2, n); }
`)
}

func smallCUDA(l *lab) {
	l.write("k.cu", "__global__ void scale(float *x) { x[threadIdx.x] *= 2; }\n")
}

func smallHIP(l *lab) {
	l.write("k.hip", "#include <hip/hip_runtime.h>\n__global__ void scale(float *x) { x[threadIdx.x] *= 2; }\n")
}

// thousandKernels has tiny kernels, of which the first 186 share a header.
func thousandKernels(l *lab) {
	l.write("group.cuh", "#pragma once\n")
	l.write("common.cuh", "#pragma once\n__device__ inline float twice(float x) { return 2 * x; }\n")
	for i := range 1000 {
		text := fmt.Sprintf("#include \"../common.cuh\"\n__global__ void k(float *x) { *x = twice(*x) + %d; }\n", i)
		if i < 186 {
			text = "#include \"../group.cuh\"\n" + text
		}
		l.write(fmt.Sprintf("k/%03d.cu", i), text)
	}
}

// likeHashcat has 1,380 OpenCL kernels in 27 MB, with computed includes.
func likeHashcat(l *lab) {
	includes := func(from, n int) string {
		return lines(n, func(i int) string { return fmt.Sprintf("#include M2S(INCLUDE_PATH/inc_%d.cl)", (from+i)%100) })
	}
	for i := range 100 {
		l.write(fmt.Sprintf("cl/inc_%d.cl", i), fmt.Sprintf("#ifndef INC_%d\n#define INC_%[1]d\n%s%s#endif\n", i, includes(0, 4), filler(60_000)))
	}
	for i := range 1380 {
		l.write(fmt.Sprintf("cl/m%d.cl", i), includes(i, 8)+filler(14_500))
	}
	l.write("kdev.toml", "exclude = ['cl/inc_*']\n[[kernel]]\nsrc = ['cl/m*.cl']\nflags = ['-I.', '-DINCLUDE_PATH=cl', '-DXM2S(x)=#x', '-DM2S(x)=XM2S(x)']\n")
}

func likeCUTLASS(l *lab) { library(l, 1084, 1, 800) }

// library has kernels with private headers over shared ones, each of which includes eight more.
func library(l *lab, kernels, private, shared int) {
	for i := range shared {
		l.write(fmt.Sprintf("include/lib/h%d.h", i), "#pragma once\n"+filler(20_000)+
			lines(8, func(j int) string { return fmt.Sprintf(`#include "lib/h%d.h"`, (i*8+j+1)%shared) }))
	}
	for i := range kernels {
		l.write(fmt.Sprintf("k/%d/k.cu", i), "#include <lib/h0.h>\n"+lines(private, func(j int) string {
			l.write(fmt.Sprintf("k/%d/p%d.h", i, j), filler(0))
			return fmt.Sprintf(`#include "p%d.h"`, j)
		}))
	}
}
