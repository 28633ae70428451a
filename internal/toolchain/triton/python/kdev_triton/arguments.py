"""A specialisation as words of the form NAME=VALUE, which kdev.toml and recorded commands share.

A value is a type such as `*fp32:16`, where 16 is what divides the address, or else a Python literal. It may also hold
a dtype (`tl.float16`), a function (`jit('module', 'name')`) or, in a tuple, a type (`arg('i32')`).
"""

import ast
import functools
import hashlib
import importlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime import JITFunction

Path = tuple[int, ...]
TYPE = re.compile(r"(\*k?)?([iu]\d+|b?fp?\d+\w*)(:\w+)*|(tensordesc<.*>|nvTmaDesc)")
HINTS = {"tt.divisibility": "", "tt.pointer_range": "range"}


class Unsupported(Exception):
    """The arguments cannot be written down, or do not fit the function."""


def target_of(arch: str) -> GPUTarget:
    if arch.startswith("gfx"):
        arch = arch.split(":")[0]
        return GPUTarget("hip", arch, 64 if int(arch[3:-2]) < 10 else 32)
    return GPUTarget("cuda", int(re.sub(r"\D", "", arch)), 32)


def arch_of(target: GPUTarget) -> str:
    return str(target.arch) if target.backend == "hip" else f"sm_{target.arch}{'a' if target.arch >= 90 else ''}"


def source_key(source: ASTSource) -> str:
    """Covers all of the sources that Triton's cache can tell apart."""
    constants = [str(getattr(value, "cache_key", value)) for _, value in sorted(source.constants.items())]
    return hashlib.sha256(str([source.fn.cache_key, constants]).encode()).hexdigest()


def launch_of(metadata: Mapping[str, object]) -> str:
    """Covers what the launcher takes from a build, but for its shared memory."""
    names = ("num_warps", "num_ctas", "global_scratch_size", "profile_scratch_size", "tensordesc_meta")
    return json.dumps([metadata.get(name) or None for name in names], sort_keys=True)


def literal(value: object) -> str:
    if isinstance(value, tl.constexpr):
        return literal(value.value)
    if isinstance(value, JITFunction) and "<" not in value.__qualname__:
        return f"jit({value.__module__!r}, {value.__qualname__!r})"
    if isinstance(value, tl.dtype) and not value.is_ptr() and not value.is_block():
        return f"tl.{value.codegen_name()}"
    if isinstance(value, tuple | list) and not hasattr(value, "_fields"):
        return "(" + "".join(literal(item) + "," for item in value) + ")"
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    raise Unsupported(f"kdev cannot write down an argument of type {type(value).__name__}")


def encode(source: ASTSource, metadata: Mapping[str, object], passed: set[str] | None) -> list[str]:
    """Leaves out the constexprs that took their default, so that an edit of the default reaches the kernel."""
    fn = source.fn
    if fn.fn.__closure__:
        raise Unsupported(f"{fn.__name__} reads variables of the function around it, which kdev does not run")

    def spell(kind: object, path: Path) -> str:
        if path in source.constants:
            return literal(source.constants[path])
        if isinstance(kind, tuple) and not hasattr(kind, "_fields"):
            return "(" + "".join(spell(item, (*path, i)) + "," for i, item in enumerate(kind)) + ")"
        hints = source.attrs.get(path, [])
        if not isinstance(kind, str) or any(name not in HINTS for name, _ in hints):
            raise Unsupported(f"kdev cannot write down the argument {fn.arg_names[path[0]]}")
        kind += "".join(f":{HINTS[name]}{value}" for name, value in hints)
        return kind if len(path) == 1 else f"arg({kind!r})"

    words = [
        f"{p.name}={spell(source.signature.get(p.name), (p.num,))}"
        for p in fn.params
        if passed is None or p.name in passed or not (p.is_constexpr and p.has_default)
    ]
    for name, default in vars(make_backend(metadata["target"]).parse_options({})).items():
        if json.dumps(metadata.get(name)) != json.dumps(default):
            words.append(f"{name}={literal(metadata[name])}")
    return words


@dataclass
class Typed:
    text: str


def evaluate(node: ast.expr) -> object:
    match node:
        case ast.Tuple(items):
            return tuple(map(evaluate, items))
        case ast.Attribute(ast.Name("tl"), name):
            return getattr(tl, name)
        case ast.Name("inf" | "nan") | ast.UnaryOp(ast.USub(), ast.Name("inf")):
            return float(ast.unparse(node))
        case ast.Call(ast.Name("arg"), [ast.Constant(str(text))]):
            return Typed(text)
        case ast.Call(ast.Name("jit"), [ast.Constant(str(module)), ast.Constant(str(name))]):
            return functools.reduce(getattr, name.split("."), importlib.import_module(module))
    return ast.literal_eval(node)


def read(text: str, may_be_type: bool) -> object:
    if may_be_type and TYPE.fullmatch(text):
        return Typed(text)
    try:
        return evaluate(ast.parse({"true": "True", "false": "False"}.get(text, text), mode="eval").body)
    except (SyntaxError, ValueError):
        if may_be_type:
            raise Unsupported(f'{text!r} is no type; write one such as "*fp32" or "i32"') from None
        return text


@dataclass
class Specialisation:
    signature: dict[str, object] = field(default_factory=dict)
    constants: dict[Path, object] = field(default_factory=dict)
    attrs: dict[Path, list[list[str | int]]] = field(default_factory=dict)
    options: dict[str, object] = field(default_factory=dict)

    def place(self, value: object, path: Path) -> object:
        if isinstance(value, Typed):
            kind, *hints = [value.text] if value.text.endswith(">") else value.text.split(":")
            for hint in hints:
                name = "tt.pointer_range" if hint.startswith("range") else "tt.divisibility"
                self.attrs.setdefault(path, []).append([name, int(hint.removeprefix("range"))])
            return kind
        if isinstance(value, tuple):
            return tuple(self.place(item, (*path, i)) for i, item in enumerate(value))
        self.constants[path] = value
        return "constexpr"


def decode(fn: JITFunction, words: list[str], target: GPUTarget) -> Specialisation:
    given = dict(word.split("=", 1) for word in words)
    result = Specialisation()
    for p in fn.params:
        if p.name not in given and not (p.is_constexpr and p.has_default):
            raise Unsupported(f"no type or value is known for {p.name}; give it under args, or record the kernel again with `kdev run`")
        value = read(given.pop(p.name), not p.is_constexpr) if p.name in given else p.default
        if p.is_constexpr:
            result.signature[p.name], result.constants[(p.num,)] = "constexpr", value
        else:
            result.signature[p.name] = result.place(value, (p.num,))
    options = vars(make_backend(target).parse_options({}))
    for name, text in given.items():
        if name not in options:
            raise Unsupported(f"{fn.__name__} has no parameter {name}; mend args, or record the kernel again with `kdev run`")
        result.options[name] = read(text, False)
    return result
