"""Writes down what a program imports, compiles and launches. It takes none of Triton's hooks, which are the user's."""

import atexit
import contextlib
import functools
import hashlib
import json
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from types import FrameType, ModuleType
from typing import TYPE_CHECKING

from . import is_installed, refusal, watch

if TYPE_CHECKING:
    from triton.compiler import CompiledKernel
    from triton.runtime import Autotuner, JITFunction

VERSION = 1
# What the interpreter and Triton obey. Those that replace a kernel's code with a file's are left out.
OBEYED = re.compile(r"(TRITON|MLIR|LLVM|NVPTX|AMDGCN|PTXAS|DISABLE)_\w+|PATH|LD_LIBRARY_PATH|PYTHON(HOME|PATH|USERBASE|NOUSERSITE)")
NAMED = re.compile(r"""(?:environ\.get\(|environ\[|getenv\()\s*["'](\w+)""")
SECRET = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH")


@dataclass
class Kernel:
    source: str
    function: str
    module: str
    arch: str
    key: str
    entry: str  # its binary in Triton's cache
    cached: bool  # an earlier process compiled it
    overridden: bool
    launch: str
    symbol: str
    binary: str  # the name of the kept copy
    args: list[str] = field(default_factory=list)
    tuned: list[str] = field(default_factory=list)  # the arguments that the autotuner gives
    caller: str = ""
    unsupported: str = ""
    chosen: bool = False
    launched: bool = False


class Recorder:
    def __init__(self) -> None:
        self.folder = os.environ["KDEV_PYTHON_RUNS"]
        self.root = os.path.realpath(os.environ["KDEV_ROOT"]) + "/"
        self.lock = threading.RLock()
        self.languages: list[str] = []
        self.kernels: dict[str, Kernel] = {}
        self.seen: set[str] = set()
        self.texts: dict[str, str] = {}  # the names of the kept copies, by path; "" where the imported text is not known
        self.variables: set[str] = set()
        self.paths: list[str] = []
        self.problem = ""

    @contextlib.contextmanager
    def change(self) -> Iterator[None]:
        """Stores the record afterwards. No fault of kdev's reaches the program."""
        with self.lock:
            try:
                yield
                self.save()
            except Exception as error:
                if not self.problem:
                    self.problem = f"cannot record Python kernels: {error}"
                    print("kdev: warning:", self.problem, file=sys.stderr)

    def owns(self, path: str) -> bool:
        return path.startswith(self.root) and not is_installed(path)

    def store(self, name: str, data: bytes) -> None:
        path = os.path.join(self.folder, name)
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with open(f"{path}.{os.getpid()}.tmp", "wb") as file:
            file.write(data)
        os.replace(file.name, path)

    def keep(self, data: bytes) -> str:
        name = hashlib.sha256(data).hexdigest()
        self.store("copies/" + name, data)
        return name

    def note_modules(self) -> dict[str, str]:
        """Keeps the text of the project's modules, and returns where each top-level module came from."""
        origins = {}
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if type(module) is ModuleType else None
            if not isinstance(file, str) or not file.endswith(".py"):
                continue
            if "." not in name and name not in sys.stdlib_module_names:
                origins[name] = file
            if file not in self.seen:
                self.seen.add(file)
                if not is_installed(file) and self.owns(path := os.path.realpath(file)):
                    self.note_text(name, path)
        return origins

    def note_text(self, name: str, path: str) -> None:
        with contextlib.suppress(OSError), open(path, "rb") as file:
            text, self.texts[path] = file.read(), ""
            self.variables.update(NAMED.findall(text.decode(errors="replace")))
            if os.fstat(file.fileno()).st_mtime < watch.STARTED:
                self.texts[path] = self.keep(text)
        if name != "__main__":  # An editable install finds it with no entry in sys.path.
            self.paths.append(path.rsplit("/", name.count(".") + 1 + path.endswith("/__init__.py"))[0])

    def save(self) -> None:
        origins = self.note_modules()
        own = os.path.dirname(os.path.dirname(__file__))
        paths = [path for path in map(os.path.realpath, sys.path) if os.path.isdir(path) and path != os.path.realpath(own)]
        env = {k: v for k, v in os.environ.items() if OBEYED.fullmatch(k) or k in self.variables and not SECRET.search(k)}
        env["PYTHONPATH"] = ":".join(path for path in env.get("PYTHONPATH", "").split(":") if path != own)
        record = {
            "version": VERSION, "run": os.environ.get("KDEV_PYTHON_RUN", ""), "pid": os.getpid(), "started": watch.STARTED,
            "python": sys.executable, "argv": sys.orig_argv, "dir": os.getcwd(), "env": [f"{k}={v}" for k, v in sorted(env.items())],
            "paths": [path for path in dict.fromkeys(paths + self.paths) if not is_installed(path + "/")],
            "languages": self.languages, "texts": self.texts, "origins": origins, "problem": self.problem,
            "kernels": [asdict(kernel) for kernel in self.kernels.values()],
        }  # fmt: skip
        self.store(f"{watch.STARTED:.6f}-{os.getpid()}.json", json.dumps(record).encode())

    def compiled(self, compiled: "CompiledKernel") -> None:
        from . import arguments

        fn = getattr(compiled.src, "fn", None)
        if fn is None or not self.owns(source := os.path.realpath(fn.fn.__code__.co_filename)):
            return
        import triton

        metadata = compiled.metadata._asdict()
        entry = next(path for path in compiled.metadata_group.values() if path.endswith((".cubin", ".hsaco")))
        kernel = Kernel(
            source, fn.__qualname__, fn.__module__, arguments.arch_of(metadata["target"]), arguments.source_key(compiled.src), entry,
            os.stat(entry).st_mtime < watch.STARTED, bool(triton.knobs.compilation.override), arguments.launch_of(metadata),
            compiled.name, self.keep(compiled.kernel),
        )  # fmt: skip
        passed = read_call(fn, kernel)
        try:
            kernel.args = arguments.encode(compiled.src, metadata, passed)
        except arguments.Unsupported as error:
            kernel.unsupported = str(error)
        kernel = self.kernels.setdefault(compiled.hash, kernel)
        load = compiled._init_handles

        def load_once() -> None:
            vars(compiled).pop("_init_handles", None)  # Later launches cost nothing.
            with self.change():
                kernel.launched = True
            load()

        compiled._init_handles = load_once

    def attach_triton(self, triton: ModuleType) -> None:
        if problem := refusal(triton.__version__):
            raise RuntimeError(problem)

        def defined(fn: "JITFunction", _: object) -> None:
            if fn.fn.__code__.co_filename not in self.seen and not is_installed(fn.fn.__code__.co_filename):
                with self.change():
                    pass

        def compiled(kernel: "CompiledKernel", _: object) -> None:
            fn = getattr(kernel.src, "fn", None)
            if fn is not None and not is_installed(fn.fn.__code__.co_filename):
                with self.change():
                    self.compiled(kernel)

        def tuned(_: "Autotuner", result: object) -> None:
            kernel = self.kernels.get(getattr(result, "hash", ""))
            if kernel and not kernel.chosen:
                with self.change():
                    kernel.chosen = True

        after(triton.runtime.JITFunction, "__init__", defined)
        after(triton.compiler.CompiledKernel, "__init__", compiled)
        after(triton.runtime.Autotuner, "run", tuned)


def after(owner: type, name: str, note: Callable[[object, object], None]) -> None:
    """Has note called with the object and the result after each call of a method."""
    method = getattr(owner, name)

    @functools.wraps(method)
    def wrapper(self: object, /, *args: object, **kwargs: object) -> object:
        result = method(self, *args, **kwargs)
        note(self, result)
        return result

    setattr(owner, name, wrapper)


def read_call(fn: "JITFunction", kernel: Kernel) -> set[str] | None:
    """Notes who launches a kernel, and returns the arguments that the launch gives. That is None with no launch."""
    passed: set[str] | None = None
    frame: FrameType | None = sys._getframe(1)
    while frame and not kernel.caller:
        file, values = frame.f_code.co_filename, frame.f_locals
        if frame.f_code.co_name == "run" and file.endswith("/runtime/jit.py") and id(values.get("self")) == id(fn):
            passed = {*fn.arg_names[: len(values["args"])], *values["kwargs"]}
        elif file.endswith("/runtime/autotuner.py") and hasattr(values.get("config"), "all_kwargs"):
            kernel.tuned = sorted(values["config"].all_kwargs())
        elif not is_installed(file) and os.path.dirname(file) != os.path.dirname(__file__):
            kernel.caller = f"{os.path.realpath(file)}:{frame.f_lineno}"
        frame = frame.f_back
    return passed


@functools.cache
def shared_recorder() -> Recorder:
    recorder = Recorder()

    def finish() -> None:
        with recorder.change():
            pass

    atexit.register(finish)
    return recorder


def attach(language: ModuleType) -> None:
    if "KDEV_PYTHON_RUNS" not in os.environ or "KDEV_ROOT" not in os.environ:
        return
    recorder = shared_recorder()
    with recorder.change():
        recorder.languages.append(language.__name__)
        if language.__name__ == "triton":
            recorder.attach_triton(language)
