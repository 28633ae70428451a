// Reductions across a block of kBlockSize threads.
#pragma once

#include "warp.h"

namespace demo {

// A multiple of 64, so that warps are full on both vendors.
constexpr int kBlockSize = 256;

// Every thread must call this, and every thread gets the result.
template <typename T, typename Op>
DEVICE_INLINE T block_reduce(T value, Op op) {
  __shared__ T partial[kBlockSize / 32];

  value = warp_reduce(value, op);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = value;
  __syncthreads();

  value = partial[0];
  for (int warp = 1; warp < kBlockSize / warpSize; ++warp) value = op(value, partial[warp]);
  __syncthreads();  // The next call writes to `partial` again.
  return value;
}

}  // namespace demo
