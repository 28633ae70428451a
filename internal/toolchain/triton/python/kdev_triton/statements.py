"""What the statements at the top of a module bind and read, and which of them some names need."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

Function = ast.FunctionDef | ast.AsyncFunctionDef
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
# Calls that fill a value in. Any other call that stands alone may be the program's real work, and never runs.
MUTATORS = {"append", "extend", "insert", "update", "add", "setdefault", "pop", "remove", "clear", "sort", "add_argument", "set_defaults"}
SETTINGS = ("sys.path", "os.environ", "triton.knobs.")


def blocks(node: ast.AST) -> Iterator[tuple[str, list[ast.stmt]]]:
    for name in BLOCKS:
        if isinstance(block := getattr(node, name, None), list):
            yield name, block


def header(node: ast.stmt) -> ast.stmt:
    """Returns a statement without those inside it."""
    bare = copy.copy(node)
    for name, _ in blocks(node):
        setattr(bare, name, [])
    return bare


def last_name(decorator: ast.expr) -> str:
    target = decorator.func if isinstance(decorator, ast.Call) else decorator
    return str(getattr(target, "attr", getattr(target, "id", "")))


def is_jit(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and any(last_name(d) in ("jit", "constexpr_function") for d in node.decorator_list)


def launch_decorators(node: ast.AST) -> list[ast.expr]:
    """Lists the decorators above @jit, such as the autotuner. They choose arguments, and often ask the GPU."""
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    names = [last_name(d) for d in decorators]
    return decorators[: names.index("jit")] if "jit" in names else []


def root_name(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def bound(node: ast.AST) -> set[str]:
    """Names what a node binds in the scope that it stands in."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {node.name}
        case ast.alias():
            return {node.asname or node.name.split(".")[0]}
        case ast.Name():
            return set() if isinstance(node.ctx, ast.Load) else {node.id}
        case ast.Lambda() | ast.comprehension():
            return set()
    return set().union(*map(bound, ast.iter_child_nodes(node)))


def declared_global(node: ast.AST) -> set[str]:
    return {name for inner in ast.walk(node) if isinstance(inner, ast.Global) for name in inner.names}


def free(node: ast.AST) -> set[str]:
    """Names what a node reads from the scope that it stands in, now or when it is called."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    if isinstance(node, Function | ast.Lambda):
        body: list[ast.AST] = [*node.body] if isinstance(node.body, list) else [node.body]
        own = {a.arg for a in ast.walk(node.args) if isinstance(a, ast.arg)}.union(*map(bound, body)) - declared_global(node)
        outside = [child for child in ast.iter_child_nodes(node) if child not in body and child not in launch_decorators(node)]
        return (set().union(*map(free, body)) - own).union(*map(free, outside))
    names: set[str] = set().union(*map(free, ast.iter_child_nodes(node)))
    for loop in getattr(node, "generators", []):
        names = names - bound(loop.target) | free(loop.iter)
    return names


@dataclass(eq=False)
class Unit:
    """A simple statement, a definition, or the head of a compound statement."""

    node: ast.stmt
    parent: "Unit | None"
    children: list["Unit"] = field(default_factory=list)

    @cached_property
    def own(self) -> ast.stmt:
        return header(self.node) if self.children else self.node

    @cached_property
    def call(self) -> ast.expr | None:
        """What a call that stands alone calls."""
        node = self.node
        return node.value.func if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else None

    @cached_property
    def changed(self) -> list[ast.expr]:
        """The values that it changes in place."""
        if isinstance(self.call, ast.Attribute) and self.call.attr in MUTATORS:
            return [self.call.value]
        if not isinstance(self.node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Delete):
            return []
        return [n for n in ast.walk(self.node) if isinstance(n, ast.Attribute | ast.Subscript) and not isinstance(n.ctx, ast.Load)]

    @cached_property
    def binds(self) -> set[str]:
        return bound(self.own) | set(map(root_name, self.changed))

    @cached_property
    def reads(self) -> set[str]:
        return free(self.own)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    def companions(self) -> Iterator["Unit"]:
        """Yields what decides whether, and how often, the statements inside this one run."""
        for child in self.children:
            if isinstance(self.node, ast.Try) and child.is_import or isinstance(child.node, ast.Break | ast.Continue | ast.ExceptHandler):
                yield child
            yield from child.companions()


class Statements:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.units: list[Unit] = []
        self.add(tree, None)
        self.binders: dict[str, list[Unit]] = {}
        for unit in self.units:
            for name in unit.binds:
                self.binders.setdefault(name, []).append(unit)

    def add(self, node: ast.AST, parent: Unit | None) -> None:
        for _, block in blocks(node):
            block[:] = [part for statement in block for part in split_import(statement)]
            for statement in block:
                unit = Unit(statement, parent)
                self.units.append(unit)
                if parent:
                    parent.children.append(unit)
                if not isinstance(statement, Function | ast.ClassDef):
                    self.add(statement, unit)

    def needed_by(self, names: set[str]) -> tuple[set[Unit], set[str]]:
        """Returns the statements that give names their values, and all the names that those read."""
        names, units = set(names), set()
        queue = [unit for name in names for unit in self.binders.get(name, [])]
        queue += [unit for unit in self.units if any(ast.unparse(value).startswith(SETTINGS) for value in unit.changed)]
        queue += self.binders.get("*", [])
        while queue:
            if (unit := queue.pop()) in units:
                continue
            units.add(unit)
            queue += [*unit.companions(), *filter(None, [unit.parent])]
            for name in unit.reads - names:
                names.add(name)
                queue += self.binders.get(name, [])
        return units, names

    def skipped_changes(self, names: set[str]) -> Iterator[tuple[ast.stmt, str]]:
        """Yields the code that never runs here, and may change one of names when the program runs it."""
        for unit in self.units:
            if isinstance(unit.call, ast.Attribute) and not unit.changed and (name := root_name(unit.call)) in names:
                if any(isinstance(other.node, ast.Assign | ast.AnnAssign) for other in self.binders.get(name, [])):
                    yield unit.node, name
            elif isinstance(unit.node, Function | ast.ClassDef) and not is_jit(unit.node):
                for name in sorted(declared_global(unit.node) & names):
                    yield unit.node, name


def split_import(node: ast.stmt) -> Iterator[ast.stmt]:
    """Makes one statement of each name, so that `import torch, triton` need not load both."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        yield node
        return
    for alias in node.names:
        part = copy.copy(node)
        part.names = [alias]
        yield part
