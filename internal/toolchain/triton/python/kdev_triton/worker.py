"""Keeps Triton loaded, and forks for each request, so that no module of the user's outlives one.

Each message is a line of JSON. The worker first says hello. For each request it then sends the id of the process that
works on it, and that process's ending. The answer and the log are in the files that the request names.
"""

import contextlib
import gc
import importlib
import json
import os
import sys
from dataclasses import asdict

from . import is_installed, refusal


def send(**fields: object) -> None:
    os.write(3, f"\nkdev {json.dumps(fields)}\n".encode())


def warm_up() -> list[str]:
    """Loads what every compile needs, and returns the files that the worker consists of."""
    import triton

    if problem := refusal(triton.__version__):
        raise ImportError(problem)
    importlib.import_module(".compiler", __package__)
    files = []
    with contextlib.suppress(RuntimeError):  # A compile for NVIDIA says that there is no ptxas.
        files.append(triton.knobs.nvidia.ptxas.path)
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__file__", None) or ""
        if name.split(".")[0] == "triton":
            files.append(file)
        elif file and not is_installed(file) and not name.startswith(__package__):  # A sitecustomize may have imported it.
            del sys.modules[name]
    gc.freeze()  # A collection after the fork would copy every page.
    return [os.path.realpath(sys.executable), *filter(None, files)]


def answer(folder: str) -> None:
    from .compiler import Compile, Request

    log = os.open(folder + "/log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    null = os.open(os.devnull, os.O_RDWR)
    for stream, target in ((0, null), (1, null), (2, log), (3, null)):
        os.dup2(target, stream)
    os.environ["TMPDIR"] = folder
    with open(folder + "/request", encoding="utf-8") as file:
        request = Request(**json.load(file))
    result = Compile(request).run()
    with open(folder + "/answer", "w", encoding="utf-8") as file:
        json.dump(asdict(result), file)
    sys.stderr.flush()


def serve() -> None:
    os.dup2(1, 3)
    os.dup2(2, 1)
    try:
        send(tools=warm_up())
    except ImportError as error:
        send(refusal="this interpreter has no Triton" if error.name == "triton" else str(error))
        return
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            try:
                answer(json.loads(line))
            except BaseException as error:
                print(f"kdev: error: {error!r}", file=sys.stderr, flush=True)
            finally:
                os._exit(0)
        send(child=child)
        send(status=os.waitpid(child, 0)[1])
