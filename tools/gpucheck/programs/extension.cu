#include <torch/extension.h>

template <typename T>
__global__ void activate(T *out, const T *in, int64_t count) {
  int64_t i = blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
  if (i < count) out[i] = in[i] * T(2);
}

torch::Tensor forward(torch::Tensor in) {
  auto out = torch::empty_like(in);
  activate<<<(in.numel() + 255) / 256, 256>>>(out.data_ptr<float>(), in.data_ptr<float>(), in.numel());
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
