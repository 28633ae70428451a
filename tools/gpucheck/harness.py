"""Projects in temporary folders, and programs that run in them under kdev."""

import json
import os
import queue
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NotRequired, TypedDict

PROGRAMS = Path(__file__).parent / "programs"


class Failure(Exception):
    """A check did not hold."""


def require(holds: bool, message: object) -> None:
    if not holds:
        raise Failure(message)


class Launched(TypedDict):
    name: str
    kernel: str
    verdict: str
    launches: int
    from_ptx: NotRequired[bool]
    failures: NotRequired[int]


class Difference(TypedDict):
    argument: str
    elements: int


class Timing(TypedDict):
    name: str
    before_us: float
    after_us: float
    verdict: str
    outputs: str
    reason: NotRequired[str]
    notes: NotRequired[list[str]]
    differences: NotRequired[list[Difference]]


class Program:
    """A running command, whose lines are awaited in any order."""

    def __init__(self, project: "Project", args: list[str]) -> None:
        self.process = subprocess.Popen(
            args, cwd=project.root, env=project.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
        )
        self.lines: queue.Queue[str | None] = queue.Queue()
        self.log: list[str] = []
        self.unclaimed: list[str] = []
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for line in self.process.stdout or []:
            self.log.append(line)
            self.lines.put(line)
        self.lines.put(None)

    def expect(self, pattern: str, seconds: float = 30) -> str:
        deadline = time.monotonic() + seconds
        while True:
            for line in self.unclaimed:
                if re.search(pattern, line):
                    self.unclaimed.remove(line)
                    return line
            try:
                new = self.lines.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                new = None
            if new is None:
                raise Failure(f"no line matches {pattern!r} in:\n{''.join(self.log[-25:])}")
            self.unclaimed.append(new)


class Project:
    """Copies of some programs, with caches of their own."""

    def __init__(self, *names: str) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="kdev-check")
        home = Path(self.folder.name)
        self.root = home / "project"
        self.root.mkdir()
        for name in names:
            shutil.copy(PROGRAMS / name, self.root)
        caches = {"KDEV_CACHE_DIR": "kdev", "CUPY_CACHE_DIR": "cupy", "TORCH_EXTENSIONS_DIR": "torch", "TRITON_CACHE_DIR": "triton"}
        self.env = os.environ | {name: str(home / folder) for name, folder in caches.items()}

    def run(self, *args: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(args, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=400, check=False)
        require(done.returncode == status, f"{' '.join(args)} exited with {done.returncode}:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
        return done

    @contextmanager
    def start(self, *args: str) -> Iterator[Program]:
        (self.root / "stop").unlink(missing_ok=True)
        program = Program(self, list(args))
        try:
            yield program
        finally:
            (self.root / "stop").touch()
            try:
                program.process.wait(1 if "serve" in args else 30)
            except subprocess.TimeoutExpired:
                os.killpg(program.process.pid, signal.SIGKILL)

    def edit(self, name: str, old: str, new: str) -> float:
        """Returns the time of the save."""
        text = (self.root / name).read_text()
        require(old in text, f"{name} lacks {old}")
        (self.root / name).write_text(text.replace(old, new))
        return time.monotonic()

    @contextmanager
    def edited(self, name: str, old: str, new: str) -> Iterator[float]:
        original = (self.root / name).read_text()
        try:
            yield self.edit(name, old, new)
        finally:
            (self.root / name).write_text(original)

    def launched(self) -> dict[str, Launched]:
        """Returns the functions of the newest process."""
        processes = json.loads(self.run("kdev", "ps", "--json").stdout)["processes"]
        require(bool(processes), "kdev ps shows no process")
        return {f["name"]: f for f in processes[0]["functions"]}

    def time(self, function: str) -> Timing:
        timing: Timing = json.loads(self.run("kdev", "time", "--json", function).stdout)["functions"][0]
        return timing
