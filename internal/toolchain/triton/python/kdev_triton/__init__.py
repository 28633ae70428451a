"""The part of kdev that runs in the user's interpreter: the recorder under `kdev run`, and the worker that compiles."""

SUPPORTED = "3.6"


def refusal(version: str) -> str:
    """Says why a version of Triton cannot be used, or is "". kdev calls its internals, which each release changes."""
    if version.split(".")[:2] == SUPPORTED.split("."):
        return ""
    return f"kdev works with Triton {SUPPORTED}, and this interpreter has {version}"


def is_installed(path: str) -> bool:
    """Tells the files of Python and its packages from those that the user edits."""
    import os

    return "/site-packages/" in path or "/dist-packages/" in path or path.startswith(os.path.dirname(os.__file__) + "/")
