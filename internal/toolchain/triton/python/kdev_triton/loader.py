"""Imports the user's modules without running them: a statement runs only once a kernel needs a name that it gives."""

import __future__

import ast
import copy
import importlib
import importlib.util
import linecache
import os
import sys
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import is_installed
from .statements import Statements, Unit, blocks, launch_decorators


class LazyModule:
    """Fills a module in on demand."""

    def __init__(self, module: ModuleType, path: str, data: bytes) -> None:
        self.module, self.path = module, path
        tree = ast.parse(data, path)
        compile(tree, path, "exec", dont_inherit=True)  # Python would refuse the whole file for an error anywhere.
        text = importlib.util.decode_source(data)
        linecache.cache[path] = (len(data), None, [line + "\n" for line in text.split("\n")], path)
        self.statements = Statements(tree)
        postponed = any(isinstance(u.node, ast.ImportFrom) and u.node.module == "__future__" for u in self.statements.binders.get("annotations", []))
        self.flags = __future__.annotations.compiler_flag if postponed else 0
        self.names: set[str] = set()
        self.done: set[Unit] = set()
        self.running = False
        vars(module).update(__getattr__=self.attribute, __kdev__=self)
        self.values = dict(vars(module))  # as the module's own statements left them

    def attribute(self, name: str) -> object:
        if name in self.statements.binders or not name.startswith("__"):
            self.need({name})
        if name in vars(self.module):
            return vars(self.module)[name]
        raise AttributeError(f"module {self.module.__name__!r} has no attribute {name!r}")

    def need(self, names: set[str]) -> None:
        if names <= self.names:
            return
        units, self.names = self.statements.needed_by(self.names | names)
        new, stars = units - self.done, set(self.statements.binders.get("*", []))
        # A name with several values has its last one by now, so only starting over gives an earlier reader the right one.
        if not self.running and any(len(self.statements.binders.get(name, [])) > 1 for unit in new for name in unit.reads | unit.binds):
            new = units
        new, self.done = new | stars, self.done | units
        for unit in list(new):
            while unit.parent:
                new |= {unit := unit.parent, *unit.companions()}
        self.run(self.prune(self.statements.tree.body, {id(unit.node) for unit in new}))

    def run(self, body: list[ast.stmt]) -> None:
        """What other modules have assigned to this one came after its own statements, and so stands."""
        scope, outermost = vars(self.module), not self.running
        assigned = {k: v for k, v in scope.items() if outermost and (k not in self.values or self.values[k] is not v)}
        scope.update({k: self.values[k] for k in assigned if k in self.values})
        self.running = True
        try:
            exec(compile(ast.fix_missing_locations(ast.Module(body, [])), self.path, "exec", self.flags, dont_inherit=True), scope)
        finally:
            self.running = not outermost
        if outermost:
            self.values = dict(scope)
            scope.update({k: v for k, v in assigned.items() if not isinstance(v, ModuleType) or k not in self.statements.binders})

    def prune(self, block: list[ast.stmt], wanted: set[int]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for original in block:
            if id(original) not in wanted:
                continue
            node = copy.copy(original)
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                continue
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                node = ast.parse(f"__kdev__.import_all({'.' * node.level + (node.module or '')!r})").body[0]
                ast.increment_lineno(node, original.lineno - 1)
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                without_launch_decorators(node)
            else:
                for name, inner in blocks(original):
                    filler: list[ast.stmt] = [ast.copy_location(ast.Pass(), original)] if inner and name not in ("handlers", "cases") else []
                    setattr(node, name, self.prune(inner, wanted) or filler)
            kept.append(node)
        return kept

    def import_all(self, name: str) -> None:
        """Does `from name import *` for the names that are needed."""
        other = importlib.import_module(name, self.module.__package__)
        exported = getattr(other, "__all__", None)
        for wanted in sorted(self.names):
            if (not wanted.startswith("_") if exported is None else wanted in exported) and hasattr(other, wanted):
                setattr(self.module, wanted, getattr(other, wanted))

    def function(self, qualified: str) -> object:
        """Returns a function by its qualified name. One inside a function or a class is defined without them."""
        *outer, name = [part for part in qualified.split(".") if part != "<locals>"]
        if not outer:
            return getattr(self.module, name, None)
        node: ast.AST | None = self.statements.tree
        for part in [*outer, name]:
            node = node and next((n for n in ast.walk(node) if isinstance(n, ast.FunctionDef | ast.ClassDef) and n.name == part), None)
        if not isinstance(node, ast.FunctionDef):
            return None
        self.need(Unit(node, None).reads)
        self.run(self.prune([node], {id(node)}))
        return getattr(self.module, name)


def without_launch_decorators(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
    """Leaves one that does nothing in the place of each, since Triton's key holds the line of the first."""
    dropped = launch_decorators(node)
    same = [ast.increment_lineno(ast.parse("lambda f: f", mode="eval").body, d.lineno - 1) for d in dropped]
    node.decorator_list = [*same, *node.decorator_list[len(dropped) :]]


class Importer(Loader):
    """Finds modules as Python does, notes where it looked, and makes those that are not installed lazy."""

    def __init__(self, texts: dict[str, str]) -> None:
        self.texts = texts  # the files to read in place of some files, by real path
        self.modules: list[LazyModule] = []
        self.read: set[str] = set()
        self.absent: set[str] = set()

    def locate(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        for folder in sys.path if path is None else path:
            stem = os.path.join(os.path.abspath(folder), name.rpartition(".")[2])
            candidates = [stem + "/__init__.py", stem + ".py"]
            if found := next(filter(os.path.isfile, candidates), None):
                self.absent.update(candidates[: candidates.index(found)])
                break
            self.absent.update(candidates)
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        return next(filter(None, specs), None)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name.startswith("triton.") or path is not None and all(is_installed(folder + "/") for folder in path):
            return None
        spec = self.locate(name, path)
        if spec and spec.origin and spec.origin.endswith(".py") and not is_installed(spec.origin):
            spec.loader = self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        path = os.path.abspath(str(module.__file__))
        self.read.add(path)
        self.modules.append(LazyModule(module, path, self.text_of(path)))

    def text_of(self, path: str) -> bytes:
        with open(self.texts.get(os.path.realpath(path), path), "rb") as file:
            return file.read()

    def load(self, name: str, path: str) -> LazyModule:
        """Loads one file under a name, whichever file that name would find."""
        if package := name.rpartition(".")[0]:
            importlib.import_module(package)
        spec = importlib.util.spec_from_file_location(name, path, loader=self)
        assert spec
        if path.endswith("/__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(path)]
        sys.modules[name] = importlib.util.module_from_spec(spec)
        self.exec_module(sys.modules[name])
        return self.modules[-1]
