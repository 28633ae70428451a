// Prints the host's time for one launch, in nanoseconds: the least of many rounds.
#include <algorithm>
#include <chrono>
#include <cstdio>

__global__ void nothing(int) {}

int main() {
  constexpr int LAUNCHES = 200;
  double best = 1e9;
  for (int round = 0; round < 500; round++) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < LAUNCHES; i++) nothing<<<1, 32>>>(i);
    best = std::min(best, std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / LAUNCHES);
    cudaDeviceSynchronize();
  }
  printf("%.1f\n", best);
}
