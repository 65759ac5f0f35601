"""The five kinds of check that a rule can ask for."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .caps import numbered_names
from .fields import declarations, fields
from .project import Project
from .rules import Rule
from .source import Node, Source, module_of

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


class Finding(NamedTuple):
    file: str
    line: int
    column: int
    rule: str
    message: str

    def __str__(self) -> str:
        return f"{self.file[1:]}:{self.line}:{self.column}: {self.rule}: {self.message}"


def check_uses(rule: Rule, project: Project) -> Iterator[Finding]:
    for file in _covered(rule, project):
        if rule.telltales and not project.may_spell_telltale(file):
            continue
        source = project.source(file)
        for node, place in source.uses():
            for module, _ in project.reached(place, rule.exempt):
                if module != source.module and rule.forbids(module):
                    yield _finding(rule, source, node, f"uses {_shown(module)}")
                    break


def check_siblings(rule: Rule, project: Project) -> Iterator[Finding]:
    def folder_of(module: str) -> str | None:
        parents = (
            stem for stem in rule.within.stems() if module.startswith(f"{stem}/")
        )
        child = next(
            ("/".join(module.split("/")[: p.count("/") + 2]) for p in parents), None
        )
        return child if child and project.is_folder(child) else None

    for source in map(project.source, _covered(rule, project)):
        own = folder_of(source.module)
        for node, place in source.uses() if own else []:
            for module, _ in project.reached(place, rule.exempt):
                if folder_of(module) not in (own, None) and module not in rule.exempt:
                    yield _finding(rule, source, node, f"uses {_shown(module)}")
                    break


def check_registered(rule: Rule, project: Project) -> Iterator[Finding]:
    used = [rule.registry]
    for user in used:
        for source in map(project.source, project.files_of(user)):
            # A tool that is a folder vouches for the modules it uses in that folder.
            vouches = source.package not in rule.within.stems()
            folder = (
                "" if user == rule.registry else source.package if vouches else None
            )
            if folder is not None:
                reached = {
                    m for _, place in source.uses() for m, _ in project.reached(place)
                }
                used += [
                    m
                    for m in reached - {*used}
                    if m.startswith(folder) and rule.covers(m)
                ]
    for file in _covered(rule, project):
        if not any(f"{module}/".startswith(f"{module_of(file)}/") for module in used):
            yield Finding(
                file, 1, 1, rule.name, f"{rule.advice} (the registry does not use it)"
            )


def check_numbers(rule: Rule, project: Project) -> Iterator[Finding]:
    for source in map(project.source, _covered(rule, project)):
        for node, name in numbered_names(source):
            words = [word.lower() for word in WORD.findall(name)]
            if any(
                rule.names.fullmatch("".join(words[start:]))
                for start in range(len(words))
            ):
                yield _finding(rule, source, node, f"gives {name} a number")


def check_fields(rule: Rule, project: Project) -> Iterator[Finding]:
    files = _covered(rule, project)
    declared = [
        d for f in files for d in declarations(project, project.source(f), rule.type)
    ]
    if not declared:
        file = min(files, default=rule.within.patterns[0])
        yield Finding(
            file, 1, 1, rule.name, f"declare {rule.type} here, where it can be checked"
        )
    for source, node, name in fields(project, declared):
        if rule.names.fullmatch(name.replace("_", "").lower()):
            yield _finding(rule, source, node, f"{rule.type} has the field {name}")


CHECKS: dict[str, Callable[[Rule, Project], Iterator[Finding]]] = {
    "uses": check_uses,
    "siblings": check_siblings,
    "registered": check_registered,
    "numbers": check_numbers,
    "fields": check_fields,
}


def _covered(rule: Rule, project: Project) -> list[str]:
    files = (file for stem in rule.within.stems() for file in project.files_under(stem))
    return [file for file in files if rule.covers(module_of(file))]


def _finding(rule: Rule, source: Source, node: Node, fact: str) -> Finding:
    message = f"{rule.advice} ({fact})"
    return Finding(source.file, node.lineno, node.col_offset + 1, rule.name, message)


def _shown(place: str) -> str:
    return (
        place[1:]
        if place.startswith("/")
        else place.removesuffix("/*").replace("/", ".")
    )
