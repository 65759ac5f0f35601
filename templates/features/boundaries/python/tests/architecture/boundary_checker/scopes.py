"""Python's scoping rules: which binding a name refers to."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.NamedExpr)
CAPTURES = (ast.ExceptHandler, ast.MatchAs)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
OUTER_NAMES = (ast.Global, ast.Nonlocal)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Binding(NamedTuple):
    """An imported place, an assigned expression, a definition, or None if unknown."""

    value: str | ast.AST | None
    scope: "Scope"


class Scope:
    def __init__(
        self, parent: "Scope | None" = None, *, is_class: bool = False
    ) -> None:
        self.parent = parent
        self.is_class = is_class
        self.names: dict[str, list[Binding]] = {}

    def bind(self, name: str, value: str | ast.AST | None) -> None:
        self.names.setdefault(name, []).append(Binding(value, self))

    def lookup(self, name: str, *, from_inside: bool = False) -> list[Binding]:
        own = [] if from_inside and self.is_class else self.names.get(name, [])
        if self.parent is None or (own and not self.is_class):
            return own
        return own + self.parent.lookup(name, from_inside=True)


def walk(tree: ast.Module, top: Scope) -> list[tuple[ast.AST, Scope]]:
    """The nodes with their scopes, parents first. Binds all but imported names."""
    nodes: list[tuple[ast.AST, Scope]] = [(tree, top)]
    assigned: dict[ast.AST, ast.expr] = {}
    # The list grows as it is read, so deep nesting needs no recursion.
    for node, scope in nodes:
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                scope.bind(node.id, assigned.get(node))
            continue
        if isinstance(node, ast.Attribute):
            nodes.append((node.value, scope))
            continue
        if isinstance(node, DEFINITIONS):
            nodes += _enter_definition(node, scope)
            continue
        if isinstance(node, ASSIGNMENTS):
            assigned.update(assignments(node))
        elif isinstance(node, COMPREHENSIONS):
            scope = Scope(scope)
        elif isinstance(node, OUTER_NAMES):
            owner = top if isinstance(node, ast.Global) else scope.parent or top
            for name in node.names:
                scope.names[name] = owner.names.setdefault(name, [])
        elif isinstance(node, CAPTURES) and node.name:
            scope.bind(node.name, None)
        # ast.iter_child_nodes would take as long as the rest of the walk.
        for field in node._fields:
            value = getattr(node, field, None)
            for child in value if type(value) is list else (value,):
                if isinstance(child, ast.AST) and type(child) is not ast.Constant:
                    nodes.append((child, scope))
    return nodes


def assignments(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target that the node assigns, with its value."""
    if isinstance(node, ast.Assign):
        for target in node.targets:
            yield from _unpack(target, node.value)
    elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
        yield node.target, node.value


def _unpack(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(target, ast.Tuple | ast.List) and isinstance(
        value, ast.Tuple | ast.List
    ):
        for pair in zip(target.elts, value.elts, strict=False):
            yield from _unpack(*pair)
    else:
        yield target, value


def _enter_definition(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef,
    outer: Scope,
) -> list[tuple[ast.AST, Scope]]:
    """Only the body is in the new scope: defaults, decorators and bases are outside."""
    inner = Scope(outer, is_class=isinstance(node, ast.ClassDef))
    if not isinstance(node, ast.Lambda):
        outer.bind(node.name, node)
    if not isinstance(node, ast.ClassDef):
        for parameter in ast.iter_child_nodes(node.args):
            if isinstance(parameter, ast.arg):
                inner.bind(parameter.arg, None)
    body = node.body if isinstance(node.body, list) else [node.body]
    return [
        (child, inner if child in body else outer)
        for child in ast.iter_child_nodes(node)
    ]
