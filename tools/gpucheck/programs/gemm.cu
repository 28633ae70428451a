// C = A·Bᵀ on Hopper. The two blocks of a cluster share each tile of B, which TMA multicasts to both.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cstdio>
#include <vector>

constexpr int N = 512, TILE = 32;

__device__ unsigned shared_address(const void *p) { return unsigned(__cvta_generic_to_shared(p)); }

__global__ void gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float *c) {
  __shared__ alignas(128) float left[TILE][TILE], right[TILE][TILE];
  __shared__ alignas(8) unsigned long long barrier;
  auto cluster = cooperative_groups::this_cluster();
  unsigned arrived = shared_address(&barrier);
  bool leader = threadIdx.x == 0 && threadIdx.y == 0;
  if (leader) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(arrived));
  float sum = 0;
  for (int k = 0; k < N; k += TILE) {
    if (leader) asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(arrived), "r"(int(sizeof left + sizeof right)));
    cluster.sync();
    if (leader)
      asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(left)),
                   "l"(&a), "r"(k), "r"(blockIdx.x * TILE), "r"(arrived) : "memory");
    if (leader && cluster.block_rank() == 0)
      asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(
                       shared_address(right)), "l"(&b), "r"(k), "r"(blockIdx.y * TILE), "r"(arrived), "h"((unsigned short)3) : "memory");
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }" ::"r"(arrived),
                 "r"(k / TILE % 2) : "memory");
    for (int i = 0; i < TILE; i++) sum += left[threadIdx.y][i] * right[threadIdx.x][i];
  }
  cluster.sync();
  c[(blockIdx.x * TILE + threadIdx.y) * N + blockIdx.y * TILE + threadIdx.x] = sum;
}

CUtensorMap describe(const std::vector<float> &values) {
  void *memory;
  cudaMalloc(&memory, 8 << 20);  // an allocation of its own, which only the descriptor leads to
  cudaMemcpy(memory, values.data(), N * N * sizeof(float), cudaMemcpyHostToDevice);
  cuuint64_t size[] = {N, N}, stride[] = {N * sizeof(float)};
  cuuint32_t box[] = {TILE, TILE}, step[] = {1, 1};
  CUtensorMap map;
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, memory, size, stride, box, step, CU_TENSOR_MAP_INTERLEAVE_NONE,
                         CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

int main() {
  float *c, corner = 0;
  cudaMalloc(&c, N * N * sizeof(float));
  cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
  pairs.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config = {dim3(N / TILE, N / TILE), dim3(TILE, TILE), 0, nullptr, &pairs, 1};
  cudaLaunchKernelEx(&config, gemm, describe(std::vector<float>(N * N, 2)), describe(std::vector<float>(N * N, 3)), c);
  cudaMemcpy(&corner, c + N * N - 1, sizeof corner, cudaMemcpyDeviceToHost);
  return corner != 6 * N;
}
