template <int N> __device__ __forceinline__ void churn(float* p, int n) {
  float a[N];
  for (int i = 0; i < N; i++) a[i] = p[i];
#pragma unroll 1
  for (int j = 0; j < n; j++)
    for (int i = 0; i < N; i++) a[i] = a[i] * a[(i + 7) % N] + p[j];
  for (int i = 0; i < N; i++) p[i] = a[i];
}
extern "C" __global__ void __maxnreg__(24) spills(float* p, int n) { churn<40>(p, n); }
extern "C" __global__ void heavy(float* p, int n) { churn<70>(p, n); }
extern "C" __global__ void __launch_bounds__(64) tiled(float* p, int n) {
  __shared__ float tile[8000];
  float local[50];
  for (int i = 0; i < n; i++) local[i] = tile[i] = p[i];
  __syncthreads();
  p[0] = tile[n] + local[n / 2];
}
