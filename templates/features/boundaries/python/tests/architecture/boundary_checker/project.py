"""The project's files, parsed on demand, and the way from a name to its module."""

import ast
import os
import re
import warnings
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from .rules import RuleFile, any_of
from .shortcut import may_spell
from .source import Source

SUFFIXES = (".py", ".pyi")
DEFINES_TEST = re.compile(rb"^\s*(?:async )?def test", re.MULTILINE)


class Entries(NamedTuple):
    folders: set[str]
    files: set[str]


class Project:
    def __init__(self, rules: RuleFile, extra_files: dict[str, bytes]) -> None:
        self.syntax_errors: list[tuple[str, int, int, str, str]] = []
        self._folder = str(rules.project_folder)
        self._root = rules.root
        self._skip_name = any_of((name for name in rules.skip if name[:1] != "/"), "$")
        self._skip_path = {path for path in rules.skip if path[:1] == "/"}
        self._extra = extra_files
        telltales = {word.encode() for rule in rules.rules for word in rule.telltales}
        self.source = cache(self._parse)
        self.files_under = cache(self._files_under)
        self.files_of = cache(self._files_of)
        self._entries = cache(self._list)
        self._locate = cache(self._split)
        self.may_spell_telltale = cache(
            lambda file: may_spell(os.fsencode(file), self._read(file), telltales)
        )

    def reached(
        self, place: str, gates: Container[str] = ()
    ) -> Iterator[tuple[str, str]]:
        """The module at `place`, then those it re-exports from, with the name in each.

        The trail ends at a gate: what a gate hands on is its own public surface.
        """
        trail = [place]
        depths: dict[tuple[str, str], int] = {}
        for step in trail:
            module, names = self._locate(step)
            yield module, names[0] if names else ""
            if not names or module in gates:
                continue
            # To come back to a name with more names behind it is to go in a circle.
            if len(names) <= depths.setdefault((module, names[0]), len(names)):
                for file in self.files_of(module):
                    trail += [p for p in self._forwards(file, names) if p not in trail]

    def _split(self, place: str) -> tuple[str, list[str]]:
        """Splits a place into its innermost module and the names below that."""
        if not place.startswith("/"):
            return place, []
        module, names = "", place.split("/")[1:]
        while names and self._exists(f"{module}/{names[0]}"):
            module += f"/{names.pop(0)}"
        return module, names

    def _forwards(self, file: str, names: list[str]) -> list[str]:
        source = self.source(file)
        name, rest = names[0], "".join(f"/{name}" for name in names[1:])
        if bindings := source.top.names.get(name):
            return [
                place + rest for binding in bindings for place in source.bound(binding)
            ]
        if stars := [star for star in source.stars if self._offers(star, name, ())]:
            return [f"{star}/{name}{rest}" for star in stars]
        if source.module != source.package or name.startswith("__"):
            return []
        # An index taken whole, or asked for a name that only running it would reveal.
        exported = (
            f"{source.module}/{name}" for name in source.top.names if name[0] != "_"
        )
        return [*exported, *(f"{star}/*" for star in source.stars)]

    def _offers(self, module: str, name: str, seen: tuple[str, ...]) -> bool:
        """Whether `from module import *` may bind the name."""
        if not module.startswith("/") or self._exists(f"{module}/{name}"):
            return name != "*"
        return module not in seen and any(
            name in source.top.names
            or any(self._offers(star, name, (*seen, module)) for star in source.stars)
            for source in map(self.source, self.files_of(module))
        )

    def _absolute(self, dotted: str) -> str:
        """Imports start beside the package, or at the top of the project."""
        place = dotted.replace(".", "/")
        for start in (self._root.rpartition("/")[0], ""):
            if self._exists(f"{start}/{dotted.partition('.')[0]}"):
                return f"{start}/{place}"
        return place

    def _parse(self, file: str) -> Source:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self._read(file))
        except (SyntaxError, ValueError, RecursionError) as error:
            line, column = (
                getattr(error, "lineno", 0) or 1,
                getattr(error, "offset", 0) or 1,
            )
            problem = (
                f"{getattr(error, 'msg', error)}; fix it so that it can be checked"
            )
            self.syntax_errors.append((file, line, column, "parse-error", problem))
            tree = ast.parse("")
        return Source(file, tree, self._absolute)

    def _read(self, file: str) -> bytes:
        if file in self._extra:
            return self._extra[file]
        with open(self._folder + file, "rb", buffering=0) as stream:
            return stream.read()

    def _exists(self, module: str) -> bool:
        return self.is_folder(module) or bool(self.files_of(module))

    def is_folder(self, place: str) -> bool:
        return place in self._entries(place.rpartition("/")[0]).folders

    def _files_of(self, module: str) -> list[str]:
        beside = self._entries(module.rpartition("/")[0]).files
        inside = self._entries(module).files if self.is_folder(module) else set()
        files = (
            stem + suffix
            for stem in (module, f"{module}/__init__")
            for suffix in SUFFIXES
        )
        return [file for file in files if file in beside or file in inside]

    def _files_under(self, place: str) -> list[str]:
        files = set(self.files_of(place))
        folders = [place]
        for folder in folders:
            entries = self._entries(folder)
            folders += entries.folders
            files |= entries.files
        return sorted(file for file in files if not self._is_test(file))

    def _is_test(self, file: str) -> bool:
        """The name alone does not tell: `test_runner.py` may be a tool."""
        is_named_so = file.rpartition("/")[2].startswith("test_")
        return is_named_so and DEFINES_TEST.search(self._read(file)) is not None

    def _list(self, folder: str) -> Entries:
        """Names are compared with a listing, as a file system may ignore their case."""
        found = Entries(set(), set())
        with suppress(FileNotFoundError, NotADirectoryError):
            for entry in os.scandir(self._folder + folder):
                is_folder = entry.is_dir(follow_symlinks=False)
                if is_folder or (entry.name.endswith(SUFFIXES) and entry.is_file()):
                    path = f"{folder}/{entry.name}"
                    if (
                        not self._skip_name.match(entry.name)
                        and path not in self._skip_path
                    ):
                        (found.folders if is_folder else found.files).add(path)
        for file in self._extra:
            if file.startswith(f"{folder}/"):
                name, is_below, _ = file.removeprefix(f"{folder}/").partition("/")
                (found.folders if is_below else found.files).add(f"{folder}/{name}")
        return found
