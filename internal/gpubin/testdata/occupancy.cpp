// Reads "sm threads_per_sm shared_per_sm registers shared threads" lines, and prints the resident blocks
// that the CUDA toolkit's calculator gives.
#include <cstdio>
#include <cuda_occupancy.h>

int main() {
  int sm, perSM, sharedPerSM, registers, shared, threads;
  while (scanf("%d %d %d %d %d %d", &sm, &perSM, &sharedPerSM, &registers, &shared, &threads) == 6) {
    cudaOccDeviceProp device;
    device.computeMajor = sm / 10;
    device.computeMinor = sm % 10;
    device.maxThreadsPerBlock = 1024;
    device.maxThreadsPerMultiprocessor = perSM;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.warpSize = 32;
    device.numSms = 1;
    device.reservedSharedMemPerBlock = sm >= 80 ? 1024 : 0;
    device.sharedMemPerBlock = 48 << 10;
    device.sharedMemPerMultiprocessor = sharedPerSM;
    device.sharedMemPerBlockOptin = sharedPerSM - device.reservedSharedMemPerBlock;
    cudaOccFuncAttributes function;
    function.maxThreadsPerBlock = 1024;
    function.numRegs = registers;
    function.sharedSizeBytes = shared;
    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state, threads, 0)) return 1;
    printf("%d\n", result.activeBlocksPerMultiprocessor);
  }
}
