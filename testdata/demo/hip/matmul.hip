#include "demo/tile.h"

// 16 x 16 threads fill four wavefronts.
constexpr int kTile = 16;

// Launch ceil(n / kTile) x ceil(m / kTile) blocks of kTile x kTile threads.
extern "C" __global__ void __launch_bounds__(kTile * kTile)
    matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  demo::matmul_tile<kTile>(a, b, c, m, n, k);
}
