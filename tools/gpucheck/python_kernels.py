"""Checks of kernels that are written in Python."""

import json
import statistics
import time
from collections.abc import Iterator

from harness import Project, require
from swaps import since

RESULT = "powers / tl.sum(powers, axis=0)"
# A product with the identity, which changes no value and needs more shared memory than a launch gets unasked.
THROUGH_SHARED = """eye = (tl.arange(0, 128)[:, None] == tl.arange(0, 128)[None, :]).to(tl.float32)
    tall = tl.reshape(tl.broadcast_to(tl.reshape(powers, (1, 8, 128)), (8, 8, 128)), (64, 128))
    powers = tl.reshape(tl.sum(tl.reshape(tl.dot(tall, eye), (8, 8, 128)), axis=0), (BLOCK,)) / 8
    tl.store(out + row, 5 * """


def why(p: Project, file: str) -> tuple[str, str, str]:
    with p.start("kdev", "why", "--json", file) as asked:
        asked.process.wait(60)
        asked.expect(r"^}")
    text = "".join(asked.log)
    answer = json.loads(text[text.index("{") : text.rindex("}") + 1])
    return answer["verdict"], answer["summary"], answer["fix"]


def triton_softmax() -> Iterator[str]:
    p = Project("fused.py", "settings.py")
    with p.start("kdev", "run", "--live", "--capture", "--", "python3", "fused.py") as loop:
        loop.expect("sum=1$", 60)
        yield loop.expect("capture").strip()
        require(p.launched()["softmax"]["verdict"] == "current", p.launched())
        with p.edited("fused.py", RESULT, "2 * " + RESULT) as saved:
            loop.expect("sum=2$", 10)
            yield f"save to new result: {since(saved)}"
            loop.expect("swapped into .*softmax", 10)
            yield str(p.time("softmax"))
        loop.expect("sum=1$", 10)
        with p.edited("settings.py", "GAIN = 1", "GAIN = 3"):
            loop.expect("sum=3$", 10)
        with p.edited("fused.py", "tl.store(out + row, ", THROUGH_SHARED):
            loop.expect("sum=5$", 20)
            shared = json.loads(p.run("kdev", "status", "--json").stdout)["kernels"][0]["functions"][0]["shared"]
            yield f"swapped in with {shared} bytes of shared memory: {p.time('softmax')}"
        with p.edited("fused.py", "BLOCK=1024", "BLOCK=2048"):
            p.edit("fused.py", RESULT, "7 * " + RESULT)
            yield loop.expect("restart needed.*host side", 10).strip()
        require("sum=7\n" not in loop.log, loop.log)
    with p.edited("fused.py", RESULT, "powers * (1 / tl.sum(powers, axis=0))"):
        yield p.run("kdev", "time", "softmax").stdout.strip()


def triton_latency() -> Iterator[str]:
    p = Project("fused.py", "settings.py")
    (p.root / "stop").touch()
    p.run("kdev", "run", "--", "python3", "fused.py")
    with p.start("kdev", "serve") as server:
        server.expect("http://")
        p.run("kdev", "wait")
        times = []
        for gain in range(10, 20):
            saved = p.edit("fused.py", "* settings.GAIN", f"* settings.GAIN + {gain}")
            p.run("kdev", "wait")
            times.append(time.monotonic() - saved)
    saved = p.edit("fused.py", RESULT, "2 * " + RESULT)
    p.run("python3", "fused.py")
    yield f"save to verdict: median {statistics.median(times[1:]):.3f} s of {[round(t, 3) for t in times]}; rerunning the script: {since(saved)}"


def triton_stale_cache() -> Iterator[str]:
    p = Project("fused.py", "settings.py")
    (p.root / "stop").touch()
    p.run("kdev", "run", "--", "python3", "fused.py")
    p.edit("settings.py", "GAIN = 1", "GAIN = 3")
    again = p.run("kdev", "run", "--", "python3", "fused.py")
    require("sum=1" in again.stdout and "ran old code" in again.stderr, again)
    yield again.stderr.strip()
    answer = why(p, "settings.py")
    require(answer[0] == "stale-consumer", answer)
    yield str(answer)
