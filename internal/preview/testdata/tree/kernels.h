#pragma once
#include <cstdio>

#include "ops.h"

constexpr int kUnroll = 4;

__constant__ float bias[8];

namespace {
template <class T, int Width>
__global__ void sum_rows(const T *x, T *sums, int columns) {
  ops::Sum<T> total;
#pragma unroll kUnroll
  for (int i = threadIdx.x; i < columns; i += Width) {
    total += x[blockIdx.x * columns + i] * 2;
  }
  sums[blockIdx.x * Width + threadIdx.x] = total.value + 1;
}
}  // namespace

__global__ void shift(float *x, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) x[i] = ops::clamp(x[i] + bias[i % 8]) * 3;
}

void run(float *x, int *counts, int rows) {
  const int columns = 512;
  printf("summing %d rows\n", rows + 1);
  sum_rows<float, 32><<<rows, 32>>>(x, x + 64, columns);
  sum_rows<int, 64><<<rows, 64>>>(counts, counts + 128, columns);
  shift<<<rows * 2, 256>>>(x, rows * columns);
}
