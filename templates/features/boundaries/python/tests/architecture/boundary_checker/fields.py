"""Finds the fields of a type, inherited ones included."""

import ast
from collections.abc import Iterator

from .caps import name_of
from .project import Project
from .source import Node, Source, text_of

Declaration = tuple[Source, ast.AST]


def declarations(project: Project, source: Source, name: str) -> list[Declaration]:
    """Where the file declares the name, in any scope, and what it imports as that."""
    scopes = {scope for _, scope in source.nodes}
    found: list[Declaration] = []
    for binding in (
        binding for scope in scopes for binding in scope.names.get(name, [])
    ):
        if isinstance(binding.value, ast.AST):
            found.append((source, binding.value))
        elif binding.value:
            found += _imported(project, binding.value)
    return found


def fields(
    project: Project, declared: list[Declaration]
) -> Iterator[tuple[Source, Node, str]]:
    pending = list(declared)
    for source, node in pending:
        parents: list[Declaration] = []
        match node:
            case ast.ClassDef():
                parents = [(source, base) for base in node.bases]
                yield from ((source, *field) for field in _class_fields(node))
            case ast.Call():
                yield from ((source, *field) for field in _factory_fields(node))
            case ast.Subscript():
                parents = [(source, node.value)]
            case ast.BinOp():
                parents = [(source, node.left), (source, node.right)]
            case ast.Name():
                parents = declarations(project, source, node.id)
            case ast.Attribute():
                places = source.places(node, source.top)
                parents = [
                    each for place in places for each in _imported(project, place)
                ]
        pending += [parent for parent in parents if parent not in pending]


def _imported(project: Project, place: str) -> Iterator[Declaration]:
    for module, name in project.reached(place):
        for source in map(project.source, project.files_of(module) if name else []):
            values = (binding.value for binding in source.top.names.get(name, []))
            yield from (
                (source, value) for value in values if isinstance(value, ast.AST)
            )


def _class_fields(declaration: ast.ClassDef) -> Iterator[tuple[Node, str]]:
    pending: list[ast.AST] = list(declaration.body)
    for node in pending:
        match node:
            case ast.Name(ctx=ast.Store()):
                yield node, node.id
            case ast.Assign(targets=[ast.Name(id="__slots__")]):
                yield from _listed(node.value)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                if {"property", "cached_property"} & {
                    *map(name_of, node.decorator_list)
                }:
                    yield node, node.name
                for inner in ast.walk(node):
                    match inner:
                        case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                            yield inner, inner.attr
            case ast.stmt() | ast.Tuple() if not isinstance(node, ast.ClassDef):
                pending += ast.iter_child_nodes(node)


def _factory_fields(call: ast.Call) -> Iterator[tuple[Node, str]]:
    """`TypedDict("Name", {...})`, `NamedTuple`, `make_dataclass` and the like."""
    for listing in call.args[1:]:
        yield from _listed(listing)
    for keyword in call.keywords:
        yield keyword, keyword.arg or ""
        if keyword.arg in ("fields", "field_names"):
            yield from _listed(keyword.value)


def _listed(node: ast.expr) -> Iterator[tuple[Node, str]]:
    entries = node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", [node])
    for entry in entries:
        names = text_of(
            entry.elts[0] if isinstance(entry, ast.Tuple) and entry.elts else entry
        )
        if entry and names:
            yield from ((entry, name) for name in names.replace(",", " ").split())
