#pragma once

#include "block.h"

namespace demo {

// One block turns one row of `cols` logits into probabilities.
DEVICE_INLINE void softmax_row(const float* in, float* out, int cols) {
  // Subtracting the largest logit keeps expf from overflowing.
  float peak = in[0];
  for (int i = threadIdx.x; i < cols; i += kBlockSize) peak = fmaxf(peak, in[i]);
  peak = block_reduce(peak, Max{});

  float total = 0.0f;
  for (int i = threadIdx.x; i < cols; i += kBlockSize) total += expf(in[i] - peak);
  total = block_reduce(total, Sum{});

  for (int i = threadIdx.x; i < cols; i += kBlockSize) out[i] = expf(in[i] - peak) / total;
}

}  // namespace demo
