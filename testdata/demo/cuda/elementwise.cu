#include "demo/activations.h"

// Launch one thread for each element.
#define ELEMENTWISE(op)                                             \
  extern "C" __global__ void apply_##op(float* values, size_t n) {  \
    const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; \
    if (i < n) values[i] = demo::op(values[i]);                     \
  }

#include "../gen/entries.inc"
