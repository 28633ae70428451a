"""Runs kdev's checks that need an NVIDIA GPU: `make gpu-check`, or `check.py NAME...` for some.

They need kdev, nvcc and ncu on PATH, and a python3 with PyTorch, Triton and CuPy. hopper_gemm needs an H100 or H200.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import python_kernels
import swaps
import timings
from harness import Failure

Check = Callable[[], Iterator[str]]

TOGETHER: list[Check] = [swaps.pytorch_extension, swaps.cpp_loop, swaps.cupy_header, swaps.graphs, swaps.processes, swaps.facts]
ALONE: list[Check] = [swaps.overhead, timings.accuracy, timings.verdicts, timings.hopper_gemm, timings.latency, timings.false_alarms]
ALONE += [python_kernels.triton_softmax, python_kernels.triton_latency, python_kernels.triton_stale_cache]


def passes(check: Check) -> bool:
    lines: list[str] = []
    passed = True
    try:
        lines.extend(check())
    except (Failure, OSError, LookupError, subprocess.TimeoutExpired) as fault:
        passed = False
        lines.append(f"{type(fault).__name__}: {fault}")
    print("\n    ".join([f"{'ok  ' if passed else 'FAIL'} {check.__name__}", *lines]), flush=True)
    return passed


def main(names: list[str]) -> int:
    known = [check.__name__ for check in TOGETHER + ALONE]
    if unknown := set(names) - set(known):
        print(f"there is no check {unknown.pop()}; choose from {', '.join(known)}", file=sys.stderr)
        return 2
    together, alone = ([check for check in checks if check.__name__ in (names or known)] for checks in (TOGETHER, ALONE))
    with ThreadPoolExecutor(len(TOGETHER)) as pool:
        results = list(pool.map(passes, together))
    results += map(passes, alone)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
