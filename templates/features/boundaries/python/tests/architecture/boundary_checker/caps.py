"""Finds the names that a file gives a fixed number."""

import ast
from collections.abc import Iterator

from .scopes import Scope, assignments
from .source import Node, Source, text_of

# Calls that take a key and then its value or fallback.
KEYED_CALLS = {
    "get",
    "getattr",
    "getenv",
    "pop",
    "set",
    "setattr",
    "setdefault",
    "__setattr__",
}


def numbered_names(source: Source) -> Iterator[tuple[Node, str]]:
    for node, scope in source.nodes:
        for where, name, value in _given_values(node):
            if name and value and _is_number(value, scope, ()):
                yield where, name


def name_of(node: ast.AST | None) -> str | None:
    """The last name in `a`, `x.a`, `x["a"]` or `"a"`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=key):
            return text_of(key)
    return text_of(node)


def _given_values(node: ast.AST) -> Iterator[tuple[Node, str | None, ast.expr | None]]:
    match node:
        case ast.Assign() | ast.AnnAssign() | ast.NamedExpr():
            yield from (
                (target, name_of(target), value) for target, value in assignments(node)
            )
        case ast.keyword():
            yield node, node.arg, node.value
        case ast.arguments():
            positional = reversed(node.posonlyargs + node.args)
            for parameter, default in (
                *zip(positional, reversed(node.defaults), strict=False),
                *zip(node.kwonlyargs, node.kw_defaults, strict=True),
            ):
                yield parameter, parameter.arg, default
        case ast.Dict():
            pairs = zip(node.keys, node.values, strict=True)
            yield from ((key, text_of(key), value) for key, value in pairs if key)
        case ast.Tuple(elts=[key, value]):
            yield key, text_of(key), value
        case ast.Call(args=[*_, key, value]) if name_of(node.func) in KEYED_CALLS:
            yield key, text_of(key), value
        # A setter like `with_max_tokens(100)`, but no class like `ToolTimeout(30)`.
        case ast.Call(args=[value]) if (name_of(node.func) or "").islower():
            yield node, name_of(node.func), value
        case ast.FunctionDef(body=[*_, ast.Return(value=result)]):
            yield node, node.name, result


def _is_number(node: ast.AST, scope: Scope, seen: tuple[ast.AST, ...]) -> bool:
    """Whether the value is, or falls back to, a number written in this file."""

    def number(part: ast.AST) -> bool:
        return part not in seen and _is_number(part, scope, (*seen, node))

    match node:
        case ast.Constant(value=value):
            return type(value) in (int, float)
        case (
            ast.UnaryOp(operand=inner)
            | ast.NamedExpr(value=inner)
            | ast.Lambda(body=inner)
        ):
            return number(inner)
        case ast.BinOp():
            return number(node.left) and number(node.right)
        case ast.BoolOp():
            return any(map(number, node.values))
        case ast.IfExp():
            return number(node.body) or number(node.orelse)
        case ast.Name(id=name):
            match scope.lookup(name):  # A name that is bound twice is a variable.
                case [(ast.expr() as assigned, home)] if assigned not in seen:
                    return _is_number(assigned, home, (*seen, node))
        case ast.Call():
            values = [*node.args, *(keyword.value for keyword in node.keywords)]
            function = name_of(node.func)
            if function in ("min", "Field"):
                defaults = (k.value for k in node.keywords if k.arg == "default")
                return any(map(number, (*node.args, *defaults)))
            if function in KEYED_CALLS or function == "cast":
                return len(values) > 1 and number(values[-1])
            if isinstance(node.func, ast.Attribute) and not _is_imported(
                node.func.value, scope
            ):
                return number(node.func.value)
            # A wrapper: `timedelta(seconds=30)` or `field(default=12, repr=False)`.
            given = [v for v in values if not isinstance(v, ast.Constant) or number(v)]
            return bool(given) and all(map(number, given))
    return False


def _is_imported(node: ast.expr, scope: Scope) -> bool:
    if isinstance(node, ast.Attribute):
        return _is_imported(node.value, scope)
    bindings = scope.lookup(node.id) if isinstance(node, ast.Name) else []
    return any(isinstance(binding.value, str) for binding in bindings)
