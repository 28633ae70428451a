"""Checks of --capture and `kdev time`. They need the GPU to themselves."""

import csv
import statistics
import time
from collections.abc import Iterator

from harness import Project, require


def captured(source: str, *flags: str) -> Project:
    p = Project(source)
    p.run("nvcc", "-O3", source, "-o", "app", *(flags or ["-arch=native"]))
    said = p.run("kdev", "run", "--capture", "--", "./app").stderr
    require("cannot" not in said and "nothing" not in said.splitlines()[-1], said)
    return p


def beside_ncu(p: Project, *functions: str) -> Iterator[str]:
    """ncu also runs under the observer, which shows that the two get along."""
    ncu = ("ncu", "--csv", "--print-units=base", "--clock-control=none", "--metrics=gpu__time_duration.sum", "./app")
    times: dict[str, list[float]] = {}
    for _ in range(3):
        for row in csv.DictReader(line for line in p.run("kdev", "run", "--", *ncu).stdout.splitlines() if line.startswith('"')):
            times.setdefault(row["Kernel Name"].split("(")[0], []).append(float(row["Metric Value"].replace(",", "")) / 1000)
    pairs = [(name, p.time(name), statistics.median(times[name])) for name in functions]
    for name, ours, theirs in pairs:
        yield f"{name}: {ours['before_us']} µs, ncu {theirs:.2f} µs ({ours['before_us'] / theirs - 1:+.1%})"
    require(all(abs(ours["before_us"] / theirs - 1) < 0.05 for _, ours, theirs in pairs), pairs)


def accuracy() -> Iterator[str]:
    yield from beside_ncu(captured("rows.cu"), "softmax", "spin", "gather")


def verdicts() -> Iterator[str]:
    p = captured("rows.cu")
    for function, old, new, verdict, outputs in [
        ("spin", "round < 10000", "round < 10300", "slower", "identical"),
        ("spin", "round < 10000", "round < 9700", "faster", "identical"),
        ("gather", "i < count", "i < count - 1", "", "different"),
        ("softmax", "expf(in[i] / temperature) / sum", "__expf(in[i] / temperature) * (1 / sum)", "", "close"),
        ("total", "blockIdx.x % 4", "(blockIdx.x & 3)", "", "close identical"),
        ("gather", "out[i] = table", "out[i * 100000L] = table", "crashed", "unknown"),
        ("spin", "out[i] = x >", "while (*(volatile const float *)in < 2) {}\n  out[i] = x >", "crashed", "unknown"),
        ("spin", "<<<128, 128>>>", "<<<64, 256>>>", "unknown", "unknown"),
    ]:
        with p.edited("rows.cu", old, new):
            timing = p.time(function)
            yield p.run("kdev", "time", function).stdout.strip() if verdict != "crashed" else timing.get("reason", "")
            require(verdict in ("", timing["verdict"]) and timing["outputs"] in outputs.split(), timing)


def latency() -> Iterator[str]:
    p = captured("rows.cu")
    seconds = []
    with p.start("kdev", "serve", "--addr", "127.0.0.1:0") as server:
        p.run("kdev", "wait")
        for step in range(1, 6):
            p.edit("rows.cu", f"float sum = {step - 1}", f"float sum = {step}")
            server.expect("1 function changed(?!.*preview)")
            built = time.monotonic()
            server.expect("softmax .* outputs")
            seconds.append(time.monotonic() - built)
        require(not p.run("nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader").stdout.strip(), "an idle server holds a context")
    yield f"from the build to the answer, with 128 MB: {statistics.median(seconds):.2f} s (of {', '.join(f'{s:.2f}' for s in seconds)})"
    require(statistics.median(seconds) < 1, seconds)


def hopper_gemm() -> Iterator[str]:
    p = captured("gemm.cu", "-arch=sm_90a", "-lcuda")
    with p.edited("gemm.cu", "sum += left", "sum -= left"):
        timing = p.time("gemm")
        require(timing["outputs"] == "different" and timing.get("differences", [])[0]["elements"] == 512 * 512, timing)
    yield from beside_ncu(p, "gemm")


def false_alarms() -> Iterator[str]:
    """kdev calls equal code the same whatever it measures, and says so in a note, which counts as an alarm here."""
    p = captured("rows.cu")
    timings = [p.time(name) for name in ["softmax", "spin", "total", "gather"] * 25]
    alarms = [t for t in timings if t["verdict"] != "same" or any("noise" in note for note in t.get("notes", []))]
    blamed = [t for t in timings if t["outputs"] not in ("identical", "close")]
    yield f"of {len(timings)} comparisons of a build with itself, {len(alarms)} measured faster or slower, and {len(blamed)} different"
    require(len(alarms) <= 1 and not blamed, alarms + blamed)
