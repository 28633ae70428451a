// Reductions within one warp (a wavefront, on AMD).
#pragma once

#include "platform.h"

namespace demo {

struct Sum {
  template <typename T>
  DEVICE_INLINE T operator()(T a, T b) const { return a + b; }
};

struct Max {
  template <typename T>
  DEVICE_INLINE T operator()(T a, T b) const { return a > b ? a : b; }
};

// Every lane must call this, and every lane gets the result.
template <typename T, typename Op>
DEVICE_INLINE T warp_reduce(T value, Op op) {
  for (int mask = warpSize / 2; mask > 0; mask /= 2) {
    value = op(value, exchange(value, mask));
  }
  return value;
}

}  // namespace demo
