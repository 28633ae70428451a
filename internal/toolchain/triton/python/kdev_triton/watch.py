"""Waits for a program to import a kernel language. Every Python process under `kdev run` pays for what this imports."""

import sys
import time
from importlib.machinery import ModuleSpec
from types import ModuleType

STARTED = time.time()
LANGUAGES = ("triton", "numba", "warp", "cutlass", "tilelang")


class _Finder:
    def __init__(self) -> None:
        self.waiting = set(LANGUAGES)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        from importlib.util import find_spec

        self.waiting.remove(name)
        try:
            spec = find_spec(name)
        finally:
            self.waiting.add(name)  # The caller may only be asking whether it is installed.
        if spec is None or spec.loader is None or not hasattr(spec.loader, "__dict__"):
            return spec
        execute = spec.loader.exec_module

        def execute_and_attach(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name and name in self.waiting:
                self.waiting.remove(name)
                from . import recorder

                recorder.attach(module)

        spec.loader.exec_module = execute_and_attach  # type: ignore[method-assign]
        return spec


def start() -> None:
    sys.meta_path.insert(0, _Finder())
