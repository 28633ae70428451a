"""Checks of `kdev run`, `kdev ps` and --live. Each yields the figures that it measures."""

import statistics
import time
from collections.abc import Iterator

from harness import Project, require

NVCC = ("nvcc", "-O3", "-arch=native", "loop.cu", "-o", "loop")
LIVE = ("kdev", "run", "--live", "--")


def since(start: float) -> str:
    return f"{time.monotonic() - start:.2f} s"


def cpp_loop() -> Iterator[str]:
    p = Project("loop.cu")
    p.run(*NVCC)
    with p.start(*LIVE, "./loop") as loop:
        loop.expect("scale=42,42 amplify=100 count=7")
        require({f["verdict"] for f in p.launched().values()} == {"current"}, p.launched())
        with p.edited("loop.cu", "base * 2", "base * 3") as saved:
            loop.expect("scale=63,63")
            yield f"save to new result: {since(saved)}"
            loop.expect("swapped into .*scale")
            require(p.launched()["scale"]["verdict"] == "swapped", p.launched())
        loop.expect("scale=42,42")
        with p.edited("loop.cu", "gain + 100", "gain + 200"):
            loop.expect("amplify=200")
        loop.expect("amplify=100")
        for old, new, cause in [
            ("int *out, int base", "int *out, long base", "parameters"),
            ("0 : 7", "0 : 8", "__device__ variable calls"),
            ("base * 2;", "base * 2", "failed"),
        ]:
            with p.edited("loop.cu", old, new):
                loop.expect("restart needed.*" + cause)
        with p.edited("loop.cu", "base * 2", "base * BLOCK"):
            loop.expect("scale=1344,1344")
            p.edit("loop.cu", "BLOCK = 64", "BLOCK = 32")
            loop.expect("restart needed.*host side")
        loop.expect("scale=42,42")
        require(not any("count=8" in line or "=672" in line or "=-1" in line for line in loop.log), loop.log)
    saved = p.edit("loop.cu", "base * 2", "base * 3")
    with p.start("sh", "-c", " ".join(NVCC) + " && exec ./loop") as loop:
        loop.expect("scale=63,63")
        yield f"rebuild and restart: {since(saved)}"


def graphs() -> Iterator[str]:
    p = Project("loop.cu")
    p.run(*NVCC, "--default-stream=per-thread")
    with p.start(*LIVE, "./loop", "graph") as loop:
        loop.expect("scale=42,42")
        p.edit("loop.cu", "base * 2", "base * 3")
        loop.expect("scale=42,63")
        loop.expect("CUDA graph holds the old code")
        require(p.launched()["scale"]["verdict"] == "stale" and not any("swapped" in line for line in loop.log), loop.log)
    yield "a graph is reported as still old"


def processes() -> Iterator[str]:
    p = Project("loop.cu")
    p.run(*NVCC)
    with p.start(*LIVE, "torchrun", "--standalone", "--nproc-per-node=2", "--no-python", "./loop") as loop:
        for _ in range(2):
            loop.expect("scale=42,42", 90)
        p.edit("loop.cu", "base * 2", "base * 3")
        require(len({loop.expect("swapped into") for _ in range(2)}) == 2, loop.log)
    yield "both of torchrun's processes were swapped into"


def facts() -> Iterator[str]:
    p = Project("loop.cu")
    p.run("nvcc", "loop.cu", "-o", "loop")
    with p.start(*LIVE, "./loop") as loop:
        loop.expect("scale=42,42")
        require(p.launched()["scale"].get("from_ptx", False), p.launched())
        with p.edited("loop.cu", "gain + 100", "gain + 200"):
            loop.expect("amplify=200")
    p.run(*NVCC)
    require("a launch of count failed" in p.run("kdev", "run", "--", "./loop", "bad").stderr, "no failed launch was reported")
    p.run("kdev", "build")
    with p.edited("loop.cu", "out[0] = 5", "out[0] = 6"):
        said = p.run("kdev", "why", "loop.cu").stdout
        require(said.startswith("never-launched"), said)
    with p.edited("loop.cu", "base * 2", "base * 3"):
        said = p.run("kdev", "run", "--", "./loop", "once").stderr
        require("ran old code: scale" in said, said)
    p.run("nvcc", "-gencode=arch=compute_75,code=sm_75", "loop.cu", "-o", "loop")
    said = p.run("kdev", "run", "--", "./loop", "once").stderr
    require("it has code for sm_75" in said, said)
    p.run(*NVCC, "-G")
    with p.start(*LIVE, "./loop") as loop:
        loop.expect("guessed, and do not reproduce")
    yield "PTX, a failed launch, never-launched, old code, a missing image and guessed flags are reported"


def cupy_header() -> Iterator[str]:
    p = Project("raw.py", "op.cuh")
    with p.start(*LIVE, "python3", "raw.py") as program:
        program.expect("value=11", 90)
        require(p.launched()["apply"]["verdict"] == "current", p.launched())
        saved = p.edit("op.cuh", "x + 1", "x + 2")
        program.expect("value=12")
        yield f"save to new result: {since(saved)}"
    start = time.monotonic()
    done = p.run("kdev", "run", "--", "python3", "raw.py")
    require("value=11" in done.stdout and "ran old code: apply" in done.stderr, done)
    yield f"a restart takes {since(start)}, runs the old code from CuPy's cache, and is caught"


def pytorch_extension() -> Iterator[str]:
    p = Project("train.py", "extension.cu")
    with p.start("kdev", "run", "--live", "--capture", "--", "python3", "train.py") as program:
        program.expect("profiled True", 300)
        program.expect("value=2")
        program.expect("captured activate", 120)
        saved = p.edit("extension.cu", "T(2)", "T(3)")
        program.expect("gets a preview of activate", 60)
        program.expect("value=3", 200)
        yield f"save to new result: {since(saved)}"
        saved = p.edit("extension.cu", "T(3)", "T(5)")
        program.expect("value=5", 200)
        yield f"the next save to its result: {since(saved)}"
        program.expect("swapped into", 200)
    timing = p.time("activate")
    require(timing["outputs"] == "different" and timing.get("differences", [])[0]["elements"] == 4096 * 1024, timing)
    yield f"replayed with no harness: {timing['before_us']} µs"
    saved = p.edit("extension.cu", "T(5)", "T(4)")
    with p.start("python3", "train.py") as program:
        program.expect("value=4", 300)
        yield f"rebuild and restart: {since(saved)}"


def overhead() -> Iterator[str]:
    """Whole processes differ by more than the observer costs, so each time is set against the driver's own in the same process."""
    p = Project("launches.cu")
    p.run("nvcc", "-O3", "-arch=native", "launches.cu", "-lcuda", "-o", "launches")
    runs: dict[str, list[list[float]]] = {"--no-observe": [], "--live=false": []}
    for _ in range(4):
        for flag, times in runs.items():
            times.append([float(word) for word in p.run("kdev", "run", flag, "--", "./launches").stdout.split()])
    for way, name in (1, "driver"), (2, "runtime"):
        plain, observed = (statistics.median(run[way] / run[0] for run in times) for times in runs.values())
        cost = statistics.median(run[way] for run in runs["--no-observe"])
        yield f"a launch through the {name} takes {cost:.0f} ns, and {observed / plain - 1:+.1%} observed"
        require(observed < 1.03 * plain, runs)
