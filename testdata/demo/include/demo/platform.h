// What differs between NVIDIA and AMD. Every kernel reads this file.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#define DEVICE_INLINE __device__ __forceinline__

namespace demo {

// The value held by the lane whose index differs from ours in the bits of `mask`.
template <typename T>
DEVICE_INLINE T exchange(T value, int mask) {
#ifdef __HIP__
  return __shfl_xor(value, mask);
#else
  return __shfl_xor_sync(0xffffffffu, value, mask);
#endif
}

}  // namespace demo
