"""Starts kdev's recorder in a program under `kdev run`, then runs the sitecustomize that this one hides."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def _start() -> None:
    here = os.path.dirname(__file__)
    if os.environ.get("KDEV_PYTHON_RUNS") and sys.version_info >= (3, 10):  # noqa: UP036
        from kdev_triton import watch

        watch.start()
    others = [folder for folder in sys.path if folder != here and not os.path.isdir(os.path.join(folder, "kdev_triton"))]
    spec = PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


_start()
