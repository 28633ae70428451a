"""Stands for PyTorch's extension loader, whose CUDA build is too large to install for a test.

Like it, this names nvcc by its full path, in a build.ninja under the user's cache folder.
"""

import shutil
import subprocess
from pathlib import Path


def load(name: str, sources: list[str], extra_cuda_cflags: list[str], is_python_module: bool) -> None:
    """Compiles the sources, and neither links nor loads them."""
    nvcc = shutil.which("nvcc")
    flags = " ".join([f"-DTORCH_EXTENSION_NAME={name}", "--compiler-options", "-fPIC", *extra_cuda_cflags])
    lines = [
        "rule cuda_compile",
        "  depfile = $out.d",
        "  deps = gcc",
        f"  command = {nvcc} --generate-dependencies-with-compile --dependency-output $out.d {flags} -c $in -o $out",
        *(f"build {Path(source).stem}.cuda.o: cuda_compile {Path(source).resolve()}" for source in sources),
    ]
    folder = Path.home() / ".cache" / "torch_extensions" / "py3_cu130" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "build.ninja").write_text("\n".join(lines) + "\n")
    subprocess.run(["ninja"], cwd=folder, check=True)
