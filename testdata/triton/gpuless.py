"""A Triton driver for a machine with no GPU. Real Triton compiles and launches; with DRIVER set, launches go to libcuda.c."""

import ctypes
import os

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


class Tensor:
    dtype = tl.float32

    @staticmethod
    def data_ptr():
        return 256


cuda = ctypes.CDLL("libcuda.so.1") if os.environ.get("DRIVER") else None


class Driver:
    utils = property(lambda self: self)
    timings = iter([3, 1, 2])  # The autotuner chooses its second config.

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)

    def get_device_properties(self, device):
        return {"max_shared_mem": 227 << 10}

    def get_benchmarker(self):
        return lambda call, quantiles: [call() or next(self.timings)] * 3

    def load_binary(self, name, binary, shared, device):
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        if cuda:
            cuda.cuModuleLoadData(ctypes.byref(module), binary)
            cuda.cuModuleGetFunction(ctypes.byref(function), module, name.encode())
        return module, function, 0, 0, 1024

    def launcher_cls(self, source, metadata):
        def launch(x, y, z, stream, function, *rest):
            if cuda:
                cuda.cuLaunchKernel(function, x, y, z, 32 * metadata.num_warps, 1, 1, metadata.shared, None, None, None)

        return launch


triton.runtime.driver.set_active(Driver())
