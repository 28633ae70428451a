// The body of layernorm for both vendors. It is included, never compiled alone.
#include "demo/block.h"

constexpr float kEpsilon = 1e-5f;

// Launch one block of kBlockSize threads for each row.
extern "C" __global__ void __launch_bounds__(demo::kBlockSize)
    layernorm(const float* in, const float* gain, const float* bias, float* out, int cols) {
  in += size_t(blockIdx.x) * cols;
  out += size_t(blockIdx.x) * cols;

  float total = 0.0f;
  for (int i = threadIdx.x; i < cols; i += demo::kBlockSize) total += in[i];
  const float mean = demo::block_reduce(total, demo::Sum{}) / cols;

  float squares = 0.0f;
  for (int i = threadIdx.x; i < cols; i += demo::kBlockSize) squares += (in[i] - mean) * (in[i] - mean);
  const float scale = rsqrtf(demo::block_reduce(squares, demo::Sum{}) / cols + kEpsilon);

  for (int i = threadIdx.x; i < cols; i += demo::kBlockSize) out[i] = (in[i] - mean) * scale * gain[i] + bias[i];
}
