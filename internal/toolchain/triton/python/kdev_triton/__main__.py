"""Compiles one kernel, as the command that kdev shows for it says. `kdev run --` puts this package on the path."""

import argparse
import os
import sys

from .compiler import Compile, Request

parser = argparse.ArgumentParser(prog="python -m kdev_triton")
parser.add_argument("source")
parser.add_argument("args", nargs="*", metavar="NAME=VALUE")
for name in ("--function", "--arch", "-o"):
    parser.add_argument(name, required=True)
parser.add_argument("--module", default="")
parser.add_argument("--path", action="append", default=[])
given = parser.parse_intermixed_args()
os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)
request = Request(os.getcwd(), os.path.abspath(given.source), given.function, given.module, given.arch, given.path, given.args, given.o, {}, "", {})
sys.exit(Compile(request).run().failed)
