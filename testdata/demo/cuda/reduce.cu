#include "demo/block.h"

// Adds the sum of `in` to `*total`. Launch any number of blocks of kBlockSize threads.
extern "C" __global__ void __launch_bounds__(demo::kBlockSize) reduce_sum(const float* in, float* total, size_t n) {
  const size_t stride = size_t(gridDim.x) * demo::kBlockSize;
  float sum = 0.0f;
  for (size_t i = size_t(blockIdx.x) * demo::kBlockSize + threadIdx.x; i < n; i += stride) sum += in[i];

  sum = demo::block_reduce(sum, demo::Sum{});
  if (threadIdx.x == 0) atomicAdd(total, sum);
}
