#include <cuda_fp16.h>

#include "kernels.h"

__global__ void halve(__half *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = x[i] * __half(0.5f) + __half(3.0f);
}
