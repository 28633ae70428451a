// Launches each of its kernels once. softmax has 128 MB of buffers.
#include <cstdio>
#include <vector>

__constant__ float temperature;

__global__ void softmax(float *out, const float *in, int columns) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  in += size_t(row) * columns, out += size_t(row) * columns;
  float sum = 0;
  for (int i = lane; i < columns; i += 32) sum += expf(in[i] / temperature);
  for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  for (int i = lane; i < columns; i += 32) out[i] = expf(in[i] / temperature) / sum;
}

// Its time is in proportion to its rounds, and its output does not depend on them.
__global__ void spin(float *out, const float *in) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i];
#pragma unroll 10
  for (int round = 0; round < 10000; round++) x = fmaf(x, x, -0.5f);
  out[i] = x > 1e30f ? x : in[i];
}

__global__ void total(float *sum, const float *in) { atomicAdd(sum + blockIdx.x % 4, in[blockIdx.x * blockDim.x + threadIdx.x]); }

__global__ void gather(float *out, float *const *table, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = table[0][i] + 1;
}

int main() {
  constexpr int ROWS = 16384, COLUMNS = 1024, N = ROWS * COLUMNS, SMALL = 1 << 21;
  std::vector<float> values(N);
  for (unsigned i = 0, seed = 1; i < N; i++) values[i] = (seed = seed * 1664525 + 1013904223) / 4294967296.0f;
  float *in, *out, *small, *result, **table, heat = 2;
  cudaMalloc(&in, N * sizeof(float)), cudaMalloc(&out, N * sizeof(float)), cudaMalloc(&table, sizeof small);
  cudaMalloc(&small, SMALL * sizeof(float)), cudaMalloc(&result, SMALL * sizeof(float));
  cudaMemcpy(in, values.data(), N * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemcpy(small, values.data(), SMALL * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemcpy(table, &small, sizeof small, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(temperature, &heat, sizeof heat);
  softmax<<<ROWS / 8, 256>>>(out, in, COLUMNS);
  spin<<<128, 128>>>(result, small);
  total<<<64, 256>>>(result, small);
  gather<<<SMALL / 32, 32>>>(result, table, SMALL);
  return cudaDeviceSynchronize();
}
