"""Launches opencl/wave.cl in a loop, and draws its output whenever that changes.

    kdev run --live -- python3 tools/run_wave.py

It is a plain OpenCL host, and knows nothing of kdev. A number as its argument ends it after that many launches.
"""

import ctypes as c
import itertools
import sys
import time
from pathlib import Path

COUNT, GROUP, COLUMNS = 1 << 16, 64, 64
ALL_DEVICES, WRITE_ONLY = 0xFFFFFFFF, 2

cl = c.CDLL("libOpenCL.so.1")


def call(name: str, *args: object) -> None:
    if code := getattr(cl, name)(*args):
        sys.exit(f"{name} failed with error {code}")


def create(name: str, *args: object) -> c.c_void_p:
    function, code = getattr(cl, name), c.c_int()
    function.restype = c.c_void_p
    made = function(*args, c.byref(code))
    if code.value:
        sys.exit(f"{name} failed with error {code.value}")
    return c.c_void_p(made)


def main() -> None:
    platform, device, size = c.c_void_p(), c.c_void_p(), c.c_size_t
    call("clGetPlatformIDs", 1, c.byref(platform), None)
    call("clGetDeviceIDs", platform, c.c_uint64(ALL_DEVICES), 1, c.byref(device), None)
    context = create("clCreateContext", None, 1, c.byref(device), None, None)
    queue = create("clCreateCommandQueue", context, device, c.c_uint64(0))
    source = c.c_char_p((Path(__file__).parent.parent / "opencl/wave.cl").read_bytes())
    program = create("clCreateProgramWithSource", context, 1, c.byref(source), None)
    call("clBuildProgram", program, 0, None, b"-cl-std=CL1.2", None, None)
    kernel = create("clCreateKernel", program, b"wave")
    values = (c.c_float * COUNT)()
    buffer = create("clCreateBuffer", context, c.c_uint64(WRITE_ONLY), size(c.sizeof(values)), None)
    call("clSetKernelArg", kernel, 0, size(c.sizeof(buffer)), c.byref(buffer))

    last = ""
    for _ in range(int(sys.argv[1])) if len(sys.argv) > 1 else itertools.count():
        call("clEnqueueNDRangeKernel", queue, kernel, 1, None, c.byref(size(COUNT)), c.byref(size(GROUP)), 0, None, None)
        call("clEnqueueReadBuffer", queue, buffer, 1, size(0), size(c.sizeof(values)), values, 0, None, None)
        picture = "".join("▁▂▃▄▅▆▇█"[sum(value > (level - 3) / 4 for level in range(7))] for value in values[:: COUNT // COLUMNS])
        if picture != last:
            print(last := picture, flush=True)
        time.sleep(0.1)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
