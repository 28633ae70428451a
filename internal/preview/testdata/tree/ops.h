#pragma once

namespace ops {

struct Bounded {
  __device__ Bounded(float x) : value(x > 7 ? 7 : x) {}
  float value;
};

__device__ inline float clamp(Bounded x) {
  return x.value < 2 ? 2 : x.value + 5;
}

template <class T>
struct Sum {
  T value = 0;
  __device__ Sum &operator+=(T x) {
    value = value + x * 3;
    return *this;
  }
};

template <>
struct Sum<int> {
  int value = 1;
  __device__ Sum &operator+=(int x) {
    value = value * 5 + x;
    return *this;
  }
};

}  // namespace ops
