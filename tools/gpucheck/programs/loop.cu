// Prints what its kernels compute, whenever that changes. Two threads launch on streams of their own.
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <thread>

constexpr int BLOCK = 64;
constexpr int SHARED = 100 << 10;  // more than a function may have without asking
__constant__ int gain;
__device__ int calls;

namespace {
__global__ void scale(int *out, int base) {
  extern __shared__ int tile[];
  tile[threadIdx.x + 20000] = base * 2;
  out[threadIdx.x] = tile[threadIdx.x + 20000];
}
}  // namespace

__global__ void amplify(int *out) { out[threadIdx.x] = gain + 100; }
__global__ void count(int *out) { out[0] = atomicAdd(&calls, 1) < 0 ? 0 : 7; }
__global__ void unused(int *out) { out[0] = 5; }

int fetch(int *memory, cudaStream_t stream) {
  int value = -1;
  cudaMemcpyAsync(&value, memory, sizeof value, cudaMemcpyDeviceToHost, stream);
  return cudaStreamSynchronize(stream) || cudaGetLastError() ? -1 : value;
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  int *memory[2];
  cudaStream_t streams[2];
  for (int i = 0; i < 2; i++) cudaMalloc(&memory[i], BLOCK * sizeof(int)), cudaStreamCreate(&streams[i]);
  cudaFuncSetAttribute(scale, cudaFuncAttributeMaxDynamicSharedMemorySize, SHARED);
  cudaGraphExec_t graph = nullptr;
  if (!strcmp(mode, "graph")) {
    cudaGraph_t captured;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    scale<<<1, BLOCK, SHARED, streams[0]>>>(memory[0], 21);
    cudaStreamEndCapture(streams[0], &captured);
    cudaGraphInstantiate(&graph, captured);
  }
  if (!strcmp(mode, "bad")) count<<<1, 1, SHARED>>>(memory[0]), cudaGetLastError();
  char last[80] = "", line[80];
  for (int step = 0; step == 0 || access("stop", F_OK); step++, usleep(2000)) {
    int other;
    std::thread second([&] {
      scale<<<1, BLOCK, SHARED, streams[1]>>>(memory[1], 21);
      other = fetch(memory[1], streams[1]);
    });
    if (graph) cudaGraphLaunch(graph, streams[0]);
    else scale<<<1, BLOCK, SHARED, streams[0]>>>(memory[0], 21);
    int scaled = fetch(memory[0], streams[0]);
    second.join();
    cudaMemcpyToSymbol(gain, &step, sizeof step);
    amplify<<<1, BLOCK, 0, streams[0]>>>(memory[0]);
    int amplified = fetch(memory[0], streams[0]) - step;
    count<<<1, 1, 0, streams[0]>>>(memory[0]);
    snprintf(line, sizeof line, "scale=%d,%d amplify=%d count=%d", scaled, other, amplified, fetch(memory[0], streams[0]));
    if (strcmp(line, last)) printf("%s\n", strcpy(last, line)), fflush(stdout);
    if (*mode && !graph) break;
  }
}
