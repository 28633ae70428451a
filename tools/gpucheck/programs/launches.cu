// Prints the host's time for one launch in nanoseconds, as the median of alternating rounds: through the
// driver's own entry point, through the one that the program is linked to, and through the runtime.
#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void nothing(int) {}

template <class Launch>
double measure(Launch launch) {
  constexpr int LAUNCHES = 200;
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < LAUNCHES; i++) launch(i);
  double time = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / LAUNCHES;
  cudaDeviceSynchronize();
  return time;
}

int main() {
  // The C library's own dlsym leads past the observer.
  auto plain_dlsym = (decltype(&dlsym))dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  decltype(&cuLaunchKernel) entries[] = {(decltype(&cuLaunchKernel))plain_dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"), cuLaunchKernel};
  CUfunction function;
  if (cudaGetFuncBySymbol(&function, (void *)nothing)) return 1;
  std::vector<double> times[3];
  for (int round = 0; round < 600; round++) {
    for (int way : {round % 2, 1 - round % 2}) {
      times[way].push_back(measure([&](int i) {
        void *params[] = {&i};
        entries[way](function, 1, 1, 1, 32, 1, 1, 0, nullptr, params, nullptr);
      }));
    }
    times[2].push_back(measure([](int i) { nothing<<<1, 32>>>(i); }));
  }
  for (auto &all : times) std::sort(all.begin(), all.end()), printf("%.1f\n", all[all.size() / 2]);
}
