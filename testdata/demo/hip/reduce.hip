#include "demo/block.h"

// Writes one partial sum for each block of kBlockSize threads; a second launch of one block adds them.
// Two passes give the same result on every run, which float atomics do not.
extern "C" __global__ void __launch_bounds__(demo::kBlockSize) reduce_sum(const float* in, float* partial, size_t n) {
  const size_t stride = size_t(gridDim.x) * demo::kBlockSize;
  float sum = 0.0f;
  for (size_t i = size_t(blockIdx.x) * demo::kBlockSize + threadIdx.x; i < n; i += stride) sum += in[i];

  sum = demo::block_reduce(sum, demo::Sum{});
  if (threadIdx.x == 0) partial[blockIdx.x] = sum;
}
