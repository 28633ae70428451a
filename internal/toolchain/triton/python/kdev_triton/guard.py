"""Notes what the user's statements read, and stops those that would change anything. It is no defence against malice."""

import os
import sys
from types import FrameType

from . import is_installed

WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
EFFECTS = {
    **dict.fromkeys(("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.link", "os.symlink", "os.truncate", "os.chmod", "os.utime"), "change a file"),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.fork", "os.posix_spawn", "os.kill"), "start or stop a program"),
    **dict.fromkeys(("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo"), "use the network"),
    "sqlite3.connect": "open a database",
}


class Refused(BaseException):
    """Passes through the user's `except Exception`, which would go on with another value."""


class Guard:
    def __init__(self) -> None:
        self.files: set[str] = set()
        self.doubt = ""  # why the files alone do not decide the result
        self.active = True
        sys.addaudithook(self.audit)
        read = type(os.environ).__getitem__

        def read_variable(environ: "os._Environ[str]", name: str) -> str:
            if self.is_users():
                self.doubt = f"it reads the variable {name}"
            return read(environ, name)

        type(os.environ).__getitem__ = read_variable  # type: ignore[method-assign]

    def is_users(self) -> bool:
        """Tells whether the user's code is the caller, and not Triton, kdev or a package that is being imported."""
        frame: FrameType | None = sys._getframe(2)
        while frame and self.active:
            file = frame.f_code.co_filename
            if file.startswith(("<frozen importlib", os.path.dirname(__file__))) or str(frame.f_globals.get("__name__")).startswith("triton."):
                return False
            if not file.startswith("<") and not is_installed(file):
                return True
            frame = frame.f_back
        return False

    def audit(self, event: str, args: tuple[object, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir") and event not in EFFECTS or not self.is_users():
            return
        if event in EFFECTS:
            raise Refused(EFFECTS[event])
        if event != "open":
            self.doubt = "it lists a folder"
        elif isinstance(args[0], str | bytes | os.PathLike) and (path := os.path.abspath(os.fsdecode(args[0]))) != os.devnull:
            if isinstance(args[2], int) and args[2] & WRITES:
                raise Refused(f"write {path}")
            self.files.add(path)
