"""Says what part each statement of a file takes in a kernel, so that two versions of the file can be compared."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

from .loader import LazyModule
from .statements import Statements, blocks, bound, free, header, is_jit, launch_decorators


class Role(str, Enum):
    COMPILED = "compiled"
    INACTIVE = "inactive"  # under a constexpr condition that does not hold
    UNUSED = "unused"  # device code that the kernel does not reach
    DEFAULT = "default"  # the default of a parameter
    ARGUMENT = "argument"  # it chooses a launch's constexprs or options
    SKIPPED = "skipped"  # it may change what the kernel reads, and kdev does not run it
    HOST = "host"


@dataclass
class Statement:
    form: str  # the same for statements that differ only in comments and layout
    line: int
    end: int
    role: Role
    function: str = ""  # the @jit function that it is in
    condition: int = 0  # for INACTIVE, the line of the condition
    returns: bool = False  # it returns a value, which no kernel does
    defaults: list[str] = field(default_factory=list)  # the parameters of function whose default it gives


def is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def defaults_of(node: ast.FunctionDef) -> list[tuple[str, ast.expr]]:
    pairs = [*zip(reversed(node.args.posonlyargs + node.args.args), reversed(node.args.defaults), strict=False)]
    return [(p.arg, value) for p, value in [*pairs, *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)] if value]


class Describer:
    def __init__(self, statements: Statements, module: LazyModule | None, visited: set[int], read: set[str]) -> None:
        self.visited, self.read = visited, read
        self.evaluated = {id(unit.node) for unit in module.done} if module else set()
        self.skipped = {id(node) for node, _ in statements.skipped_changes(module.names)} if module else set()
        self.kernels = [node for node in ast.walk(statements.tree) if isinstance(node, ast.FunctionDef) and is_jit(node)]
        self.device_names: set[str] = set().union(*map(free, self.kernels))
        parameters = [p for kernel in self.kernels for p in ast.walk(kernel.args) if isinstance(p, ast.arg)]
        self.constexprs = {p.arg for p in parameters if "constexpr" in ast.dump(p)}
        choices = [choice for node in ast.walk(statements.tree) for choice in self.choices(node)]
        self.argument_names: set[str] = set().union(*map(free, choices))

    def choices(self, node: ast.AST) -> list[ast.expr]:
        """Lists the expressions in which a node chooses a specialisation."""
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript):
            kernel = next((k for k in self.kernels if k.name == ast.unparse(node.func.value)), None)
            positional = [value for p, value in zip(kernel.args.args, node.args, strict=False) if p.arg in self.constexprs] if kernel else []
            return positional + [k.value for k in node.keywords if not k.arg or k.arg in self.constexprs or k.arg.isupper() or k.arg.startswith("num_")]
        return launch_decorators(node)

    def walk(self, parent: ast.AST, place: str, outer: Statement | None) -> Iterator[Statement]:
        for name, block in blocks(parent):
            for node in block:
                if is_text(node):
                    continue
                bare, line = header(node), getattr(node, "lineno", outer.line if outer else 1)
                inner = [getattr(first, "lineno", line) for _, (first, *_) in filter(lambda pair: pair[1], blocks(node))]
                s = Statement("", line, max(line, inner[0] - 1) if inner else getattr(node, "end_lineno", line), Role.HOST, outer.function if outer else "")
                s.returns = isinstance(node, ast.Return) and node.value is not None
                self.place(s, node, outer)
                parts = self.choices_in(bare, s)
                if isinstance(node, ast.FunctionDef) and isinstance(bare, ast.FunctionDef) and is_jit(node):
                    bare.decorator_list = node.decorator_list[len(launch_decorators(node)) :]
                    bare.args = ast.arguments(**{**vars(node.args), "defaults": [], "kw_defaults": []})
                    role = Role.DEFAULT if s.role is Role.COMPILED else s.role
                    parts += [Statement(f"{node.name} {p}={ast.dump(v)}", v.lineno, v.lineno, role, node.name, defaults=[p]) for p, v in defaults_of(node)]
                s.form = f"{place}/{name} {ast.dump(bare)}"
                yield from [s, *parts]
                yield from self.walk(node, f"{place}/{name} {getattr(node, 'name', '')}", s)

    def choices_in(self, bare: ast.stmt, s: Statement) -> list[Statement]:
        found = [choice for node in ast.walk(bare) for choice in self.choices(node)]
        return [Statement("choice " + ast.dump(c), c.lineno, c.end_lineno or c.lineno, Role.ARGUMENT) for c in found]

    def place(self, s: Statement, node: ast.stmt, outer: Statement | None) -> None:
        if isinstance(node, ast.FunctionDef) and is_jit(node) and not s.function:
            ran = id(node) in self.evaluated and "constexpr_function" in ast.dump(header(node))
            s.function, s.role = "" if ran else node.name, Role.COMPILED if ran or s.line in self.visited else Role.UNUSED
        elif outer and s.function:
            s.role, s.condition = outer.role, outer.condition
            if outer.role is Role.COMPILED and s.line not in self.visited:
                s.role, s.condition = (Role.INACTIVE, outer.line) if " If(" in outer.form else (Role.UNUSED, 0)
        elif id(node) in self.skipped or outer and outer.role is Role.SKIPPED:
            s.role = Role.SKIPPED
        elif id(node) in self.evaluated or outer and outer.role is Role.COMPILED and "Def(" in outer.form:
            s.role = Role.COMPILED
            self.place_default(s, bound(header(node)))
        elif any(isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store) and n.attr in self.read for n in ast.walk(header(node))):
            s.role = Role.SKIPPED
        elif bound(header(node)) & self.argument_names or outer and outer.role is Role.ARGUMENT and "Def(" in outer.form:
            s.role = Role.ARGUMENT
        elif not outer and (bound(node) & self.device_names or "'constexpr'" in ast.dump(header(node))):
            s.role = Role.UNUSED

    def place_default(self, s: Statement, names: set[str]) -> None:
        """Marks a global that only gives parameters their default."""
        if any(names & free(line) for kernel in self.kernels for line in kernel.body):
            return
        for kernel in self.kernels:
            if kernel.lineno in self.visited and (given := [p for p, value in defaults_of(kernel) if names & free(value)]):
                s.role, s.function, s.defaults = Role.DEFAULT, kernel.name, given


def describe(statements: Statements, module: LazyModule | None, visited: set[int], read: set[str]) -> list[Statement]:
    """module and visited say what a compile evaluated of the file, and which lines Triton's front end took.

    read names the globals that it needed of any module.
    """
    return list(Describer(statements, module, visited, read).walk(statements.tree, "", None))


def words(node: ast.AST) -> set[str]:
    """Lists the names by which a node may read a global of any module."""
    return free(node) | {getattr(n, "attr", None) or n.name for n in ast.walk(node) if isinstance(n, ast.Attribute | ast.alias)}  # type: ignore[union-attr]


def host_side(modules: list[LazyModule], others: list[ast.Module]) -> list[str]:
    """Spells out all in a kernel's modules that a running program keeps after a swap. others are the program's other modules."""
    hosts: list[ast.AST] = []
    for module in modules:
        for unit in module.statements.units:
            if is_jit(unit.node):
                hosts += launch_decorators(unit.node)
            elif not (is_text(unit.node) or unit in module.done):
                hosts.append(unit.own)
    rest = [unit.own for tree in others for unit in Statements(tree).units if not is_jit(unit.node)]
    names: set[str] = set().union(*map(words, [*hosts, *rest]))
    names -= {name for module in modules for unit in module.statements.units if is_jit(unit.node) for name in unit.binds}
    for module in modules:
        shared, _ = module.statements.needed_by(names)
        hosts += [unit.own for unit in module.statements.units if unit in shared and unit in module.done and not unit.is_import]
    return [ast.dump(node) for node in hosts if not isinstance(node, ast.Import | ast.ImportFrom)]
