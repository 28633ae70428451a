// Matrix multiplication through shared memory.
#pragma once

#include "platform.h"

namespace demo {

// A block of Tile x Tile threads computes one tile of C (m x n) = A (m x k) B (k x n), all row-major.
template <int Tile>
DEVICE_INLINE void matmul_tile(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float a_tile[Tile][Tile];
  __shared__ float b_tile[Tile][Tile];

  const int x = threadIdx.x, y = threadIdx.y;
  const size_t row = blockIdx.y * Tile + y, col = blockIdx.x * Tile + x;
  const bool in_rows = row < size_t(m), in_cols = col < size_t(n);

  float sum = 0.0f;
  for (int start = 0; start < k; start += Tile) {
    a_tile[y][x] = in_rows && start + x < k ? a[row * k + start + x] : 0.0f;
    b_tile[y][x] = in_cols && start + y < k ? b[size_t(start + y) * n + col] : 0.0f;
    __syncthreads();

#pragma unroll
    for (int i = 0; i < Tile; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (in_rows && in_cols) c[row * n + col] = sum;
}

}  // namespace demo
