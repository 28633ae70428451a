"""Compiles one kernel with Triton's own stages. Nothing here reads or writes Triton's cache."""

import ast
import base64
import contextlib
import hashlib
import importlib.util
import json
import os
import struct
import sys
import traceback
from dataclasses import dataclass, field

import triton
from triton._C.libtriton import get_cache_invalidating_env_vars, ir
from triton.compiler import ASTSource, CompilationError, make_backend
from triton.compiler.code_generator import CodeGenerator
from triton.runtime import JITFunction
from triton.runtime.cache import get_cache_key

from . import arguments, edits, is_installed
from .guard import Guard, Refused
from .loader import Importer
from .statements import Statements

# An artifact is the binary, then JSON, the length of that, and this.
TRAILER = b"kdev levels 1\0\0\0"


@dataclass
class Request:
    dir: str
    source: str
    function: str
    module: str  # "" to tell it from the folders
    arch: str
    paths: list[str]
    args: list[str]
    output: str  # "" to stop after the front end
    texts: dict[str, str]  # files to read in place of others
    explain: str  # the file whose statements to describe, or ""
    hosts: dict[str, str]  # copies of the files of a program, by real path, if its host side is wanted


@dataclass
class Answer:
    failed: bool = False
    read: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    tokens: str = ""
    host: str = ""
    embeds_paths: bool = False
    volatile: str = ""
    statements: list[edits.Statement] = field(default_factory=list)
    key: str = ""
    entry: str = ""  # the folder in which Triton's cache would have it
    installed_copy: str = ""


def module_name(source: str) -> tuple[str, str]:
    """Returns the name of a file as a module, and the folder that it counts from."""
    folder, file = os.path.split(source)
    parts = [] if file == "__init__.py" else [os.path.splitext(file)[0].replace(".", "_")]
    while os.path.isfile(folder + "/__init__.py"):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    return ".".join(parts), folder


class Compile:
    def __init__(self, request: Request) -> None:
        self.request, self.answer = request, Answer()
        self.visited: set[tuple[str, int]] = set()
        self.line = 1  # of the kernel, once that is known
        self.importer = Importer(request.texts)

    def run(self) -> Answer:
        loaded, guard = set(sys.modules), Guard()
        try:
            self.front_end()
            guard.active = False
            if self.request.explain:
                self.explain()
            if self.request.hosts:
                self.describe_host()
            if self.request.output:
                self.back_end()
        except BaseException as error:  # The user's code may also exit.
            guard.active, self.answer.failed = False, True
            self.report(error)
        files = (vars(module).get("__file__") for name, module in list(sys.modules.items()) if name not in loaded and hasattr(module, "__dict__"))
        self.answer.tools += [file for file in files if isinstance(file, str) and os.path.isabs(file) and file not in self.importer.read]
        self.answer.read = sorted(self.importer.read | guard.files | {self.request.source})
        self.answer.absent, self.answer.volatile = sorted(self.importer.absent), guard.doubt
        return self.answer

    def load(self) -> JITFunction:
        request = self.request
        os.chdir(request.dir)
        name, base = module_name(request.source)
        if not request.module and "." in name and base != request.dir:
            spec = importlib.util.find_spec(name.split(".")[0])
            if spec and spec.origin and not os.path.realpath(spec.origin).startswith(os.path.realpath(base) + "/"):
                self.answer.installed_copy = spec.origin
        sys.path[:0] = request.paths if request.module else [base, request.dir]
        sys.argv = [request.source]
        sys.meta_path.insert(0, self.importer)
        fn = self.importer.load(request.module or name, request.source).function(request.function)
        while not isinstance(fn, JITFunction) and hasattr(fn, "fn"):
            fn = fn.fn
        if not isinstance(fn, JITFunction):
            raise arguments.Unsupported(f"this file has no @triton.jit function {request.function}")
        self.line = first_line(fn)
        return fn

    def front_end(self) -> None:
        fn, self.target = self.load(), arguments.target_of(self.request.arch)
        given = arguments.decode(fn, self.request.args, self.target)
        kind = importlib.import_module("triton.experimental.gluon._runtime").GluonASTSource if fn.is_gluon() else ASTSource
        self.source = kind(fn, given.signature, given.constants, given.attrs)
        self.backend = make_backend(self.target)
        debug = {"debug": True} if not self.request.module and (fn.debug or triton.knobs.runtime.debug) else {}
        self.options = self.backend.parse_options(debug | given.options)
        self.context = ir.context()
        ir.load_dialects(self.context)
        self.backend.load_dialects(self.context)
        self.note_visits()
        generate = self.backend.get_codegen_implementation(self.options)
        self.ir = self.source.make_ir(self.target, self.options, generate, self.backend.get_module_map(), self.context)
        text = self.ir.str_nodebug()
        if "tt.assert" in text:  # Its message holds the file and the line.
            text, self.answer.embeds_paths = str(self.ir), True
        self.answer.tokens = hashlib.sha256(str([text, vars(self.options), get_cache_invalidating_env_vars()]).encode()).hexdigest()
        self.answer.tools += [path for _, path in self.options.extern_libs]
        if self.target.backend == "cuda":
            self.answer.tools.append(importlib.import_module("triton.backends.nvidia.compiler").get_ptxas(self.target.arch).path)
        if override := getattr(self.options, "ir_override", None):
            raise arguments.Unsupported(f"ir_override replaces its code with {override}")
        for module in self.importer.modules:
            for node, name in module.statements.skipped_changes(module.names):
                warning = f"this may change {name}, which {fn.__name__} reads; kdev does not run it, and compiles with the value from before"
                print(f"{module.path}:{node.lineno}: warning: {warning}", file=sys.stderr)

    def note_visits(self) -> None:
        visit = CodeGenerator.visit

        def noting(generator: CodeGenerator, node: ast.AST) -> object:
            if isinstance(node, ast.stmt) and hasattr(node, "lineno") and generator.jit_fn:
                self.visited.add((generator.jit_fn.fn.__code__.co_filename, first_line(generator.jit_fn) + node.lineno - 1))
            return visit(generator, node)

        CodeGenerator.visit = noting

    def back_end(self) -> None:
        metadata = {"hash": "", "target": self.target, **vars(self.options), **get_cache_invalidating_env_vars()}
        stages: dict[str, object] = {}
        self.backend.add_stages(stages, self.options, self.source.language)
        code, levels = self.ir, {}
        for name, stage in stages.items():
            assert callable(stage)
            code = stage(code, metadata)
            if name in ("ttgir", "ptx"):
                levels[name] = code if isinstance(code, str) else code.str_nodebug()
        notes = json.dumps({"shared": metadata["shared"], "launch": arguments.launch_of(metadata), "levels": levels}).encode()
        with open(self.request.output, "wb") as file:
            file.write(code + notes + struct.pack("<Q", len(notes)) + TRAILER)

    def explain(self) -> None:
        path = self.request.explain
        self.answer.key = arguments.source_key(self.source)
        if not self.request.texts:
            key = get_cache_key(self.source, self.backend, self.options, get_cache_invalidating_env_vars())
            self.answer.entry = base64.b32encode(hashlib.sha256(key.encode()).digest()).decode().rstrip("=")
        read = {name for m in self.importer.modules for name in m.names if name in m.statements.binders}
        if module := next((m for m in self.importer.modules if os.path.realpath(m.path) == path), None):
            self.answer.statements = edits.describe(module.statements, module, {line for file, line in self.visited if file == module.path}, read)
        elif path.endswith(".py"):
            self.answer.statements = edits.describe(Statements(ast.parse(self.importer.text_of(path), path)), None, set(), read)

    def describe_host(self) -> None:
        own, others = set(map(os.path.realpath, self.importer.read)), []
        for path, copy in sorted(self.request.hosts.items()):
            if path not in own:
                with contextlib.suppress(OSError, SyntaxError), open(copy, "rb") as file:
                    others.append(ast.parse(file.read()))
        parts = [self.source.fn.arg_names, self.source.signature, self.source.constants, sorted(edits.host_side(self.importer.modules, others))]
        self.answer.host = hashlib.sha256(str(parts).encode()).hexdigest()

    def report(self, error: BaseException) -> None:
        """Prints an error as compilers do, at the innermost line that is the user's."""
        file, line, column = self.request.source, self.line, 0
        message, callers = "", []
        cause: BaseException | None = error
        while cause:
            message = f"{type(cause).__name__}: {cause}"
            for frame, number in traceback.walk_tb(cause.__traceback__):
                if frame.f_code.co_filename in self.importer.read:
                    file, line = frame.f_code.co_filename, number
            if isinstance(cause, CompilationError):
                message = cause.error_message or type(cause).__name__
                if (fn := function_with(cause)) and not is_installed(fn.fn.__code__.co_filename) and hasattr(cause.node, "lineno"):
                    file, line, column = fn.fn.__code__.co_filename, first_line(fn) + cause.node.lineno - 1, cause.node.col_offset + 1
                    callers.append(f"{file}:{line}")
            elif isinstance(cause, SyntaxError) and cause.filename in (*self.importer.read, self.request.explain):
                file, line, column, message = cause.filename, cause.lineno or 1, cause.offset or 0, cause.msg
            elif isinstance(cause, Refused):
                message = f"the kernel needs this statement, which would {cause}; move that out of what the kernel reads"
            elif isinstance(cause, arguments.Unsupported):
                message = str(cause)
            cause = cause.__cause__ or (cause.__context__ if isinstance(cause, CompilationError) else None)
        print(f"{file}:{line}{f':{column}' if column else ''}: error: {message}", file=sys.stderr)
        for caller in reversed(callers[:-1]):
            print(f"{caller}: note: called from here", file=sys.stderr)


def first_line(fn: JITFunction) -> int:
    """Returns the line of `def`, from which Triton counts."""
    return int(fn.starting_line_number + len(fn.raw_src) - len(fn.src.splitlines()))


def function_with(error: CompilationError) -> JITFunction | None:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        fn = getattr(frame.f_locals.get("self"), "jit_fn", None)
        if isinstance(fn, JITFunction) and fn.src == error.src:
            return fn
    return None
