"""Launches a Numba kernel once."""

import numpy
from numba import cuda


@cuda.jit
def multiply(x):
    x[cuda.grid(1)] *= 2


values = cuda.to_device(numpy.ones(32, numpy.float32))
multiply[1, 32](values)
print(values.copy_to_host()[0])
