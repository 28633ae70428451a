#include "demo/tile.h"

// kdev.toml builds one variant for each tile size.
#ifndef TILE
#define TILE 16
#endif

// Launch ceil(n / TILE) x ceil(m / TILE) blocks of TILE x TILE threads.
extern "C" __global__ void __launch_bounds__(TILE * TILE)
    matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  demo::matmul_tile<TILE>(a, b, c, m, n, k);
}
