"""Reads a rule file."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

COMMON_KEYS = {"name", "check", "advice", "example", "within", "exempt"}
KEYS_BY_CHECK = {
    "uses": {"modules", "allow", "packages"},
    "siblings": set(),
    "registered": {"registry"},
    "numbers": {"names"},
    "fields": {"type", "names"},
}


class CannotCheckError(Exception):
    """The rule file is wrong, or does not fit the project."""


def any_of(patterns: Iterable[str], ending: str = "") -> re.Pattern[str]:
    """One expression for patterns in which `*` stands for any text without a `/`."""
    choices = "|".join(
        re.escape(pattern).replace(r"\*", "[^/]*") for pattern in patterns
    )
    return re.compile(f"(?:{choices or '(?!)'}){ending}")


class Places:
    """Some places, and everything below them."""

    def __init__(self, patterns: list[str]) -> None:
        self.patterns = patterns
        self._expression = any_of(patterns, "(?:/|$)")

    def __contains__(self, place: object) -> bool:
        return self._expression.match(str(place)) is not None

    def stems(self) -> list[str]:
        """Each pattern, up to its first part that holds a `*`."""
        return [re.sub(r"/[^/]*\*.*", "", pattern) for pattern in self.patterns]


class Rule:
    def __init__(self, table: dict[str, Any], root: str) -> None:
        def places(key: str) -> list[str]:
            return [f"{root}/{module}" for module in _strings(table, key)]

        self.name: str = table["name"]
        self.check: str = table["check"]
        if self.check not in KEYS_BY_CHECK:
            raise ValueError(
                f"{self.name}: `check` must be one of {', '.join(KEYS_BY_CHECK)}"
            )
        if unknown := table.keys() - COMMON_KEYS - KEYS_BY_CHECK[self.check]:
            raise ValueError(f"{self.name}: unknown key {min(unknown)!r}")
        self.advice: str = table["advice"]
        self.within = Places(places("within") or ["/*"])
        self.exempt = Places(places("exempt"))
        self.modules = Places(places("modules"))
        self.allow = Places(places("allow"))
        self.packages = Places(
            [name.replace(".", "/") for name in _strings(table, "packages")]
        )
        self.registry = (
            f"{root}/{table['registry']}" if self.check == "registered" else ""
        )
        self.type: str = table["type"] if self.check == "fields" else ""
        self.names = any_of(
            name.replace("_", "").lower() for name in _strings(table, "names")
        )
        self.example_file = f"{root}/{table['example']['file']}"
        self.example_code: str = table["example"]["code"]
        named = [*self.within.stems(), *self.modules.stems(), self.registry]
        self.required = [place for place in named if place]
        # For the shortcut, which only a rule over the whole project needs.
        forbidden = (
            [] if "within" in table else self.modules.stems() + self.packages.patterns
        )
        self.telltales = [
            place.partition("*")[0].rpartition("/")[2] for place in forbidden
        ]

    def covers(self, module: str) -> bool:
        return module in self.within and module not in self.exempt

    def forbids(self, place: str) -> bool:
        return (
            place in self.modules and place not in self.allow
        ) or place in self.packages


class RuleFile(NamedTuple):
    name: str
    project_folder: Path
    root: str
    skip: list[str]
    rules: list[Rule]


def read_rules(path: Path) -> RuleFile:
    project_folder = path.parents[2]
    name = path.relative_to(project_folder).as_posix()
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if unknown := data.keys() - {"root", "skip", "rule"}:
            raise ValueError(f"unknown key {min(unknown)!r}")
        root = "".join(f"/{part}" for part in Path(data["root"]).parts)
        rules = [Rule(table, root) for table in data["rule"]]
        return RuleFile(name, project_folder, root, _strings(data, "skip"), rules)
    except KeyError as error:
        raise CannotCheckError(f"{name}: missing key {error}") from error
    except (OSError, TypeError, ValueError) as error:
        raise CannotCheckError(f"{name}: {error}") from error


def _strings(table: dict[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise TypeError(f"`{key}` must be a list of strings")
    return value
