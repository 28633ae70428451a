__device__ inline int op(int x) { return x + 1; }
