#include "demo/softmax.h"

// Launch one block of kBlockSize threads for each row.
extern "C" __global__ void __launch_bounds__(demo::kBlockSize) softmax(const float* in, float* out, int cols) {
  const size_t row = size_t(blockIdx.x) * cols;
  demo::softmax_row(in + row, out + row, cols);
}
