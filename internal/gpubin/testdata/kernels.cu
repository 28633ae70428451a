// Builds as CUDA, and as HIP with -nogpuinc.
#ifdef __HIP__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BARRIER __builtin_amdgcn_s_barrier()
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, struct ihipStream_t*);
__device__ __attribute__((noinline)) void printf(const char* text, int* out) { *out = text[*out]; }
#else
#include <stdio.h>
#define THREAD threadIdx.x
#define BARRIER __syncthreads()
#endif

__constant__ float gain = 1.5f;
__constant__ float table[4] = {1, 2, 3, 4};
__device__ int counter = 7;
__device__ int* pointer = &counter;
__device__ int spare = 11;
static __device__ int hidden = 9;
namespace { __device__ int secret = 5; }

__device__ __attribute__((noinline)) float callee(float x) { return x * 3; }
__device__ inline int square(int x) {
  return x * x + 7;
}

__global__ void first(int* p) { p[0] = 1; }
__global__ void lookup(float* p) { p[THREAD] *= table[THREAD & 3]; }
__global__ void amplify(float* p) { p[THREAD] *= gain; }
__global__ void address(const float** p) { *p = table; }
__global__ void follow(int* p) { *p = *pointer; }
__global__ void hello(int* p) { printf("hello %p\n", p); }
__global__ void goodbye(int* p) { printf("goodbye %p\n", p); }
__global__ void calls(float* p) { p[1] = callee(p[0]); }
__global__ void __launch_bounds__(256) bounded(float* p) {
  __shared__ float tile[100];
  tile[THREAD] = p[0];
  BARRIER;
  p[1] = tile[3];
}
__global__ void loop(int* p, int n) {
#pragma unroll 1
  for (int i = 0; i < n; i++)
    p[i] = square(p[i]);
}
namespace { __global__ void unnamed(int* p) { *p = hidden++ + secret++; } }
void* keep = (void*)unnamed;
