"""Launches a CuPy RawKernel that includes a header, and prints its result whenever that changes."""

import os
import time

import cupy

SOURCE = r"""
#include "op.cuh"
extern "C" __global__ void apply(int *x) { x[threadIdx.x] = op(10); }
"""
kernel = cupy.RawKernel(SOURCE, "apply", options=("-I" + os.getcwd(),))
x = cupy.zeros(32, dtype=cupy.int32)
last = None
while last is None or not os.path.exists("stop"):
    kernel((1,), (32,), (x,))
    if (value := int(x.max())) != last:
        print(f"value={value}", flush=True)
    last = value
    time.sleep(0.002)
