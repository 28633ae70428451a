// Each function here gets a kernel of its own from tools/gen_entries.py.
#pragma once

#include "platform.h"

namespace demo {

DEVICE_INLINE float relu(float x) { return fmaxf(x, 0.0f); }

DEVICE_INLINE float gelu(float x) { return 0.5f * x * (1.0f + erff(x * 0.70710678f)); }

}  // namespace demo
