"""What git ignores, whether or not the workspace is in a repository."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .environment import Environment

# Git knows these inside brackets, and Python's patterns do not.
CLASSES = {
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:blank:]": r" \t",
    "[:cntrl:]": r"\x00-\x1f\x7f",
    "[:digit:]": "0-9",
    "[:graph:]": "!-~",
    "[:lower:]": "a-z",
    "[:print:]": " -~",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9A-Fa-f",
}
BRACKET_ITEM = r"\[:[a-z]+:\]|\\.|[^\]]"
GLOB_ITEM = rf"\\.|\[[!^]?+\]?+(?:{BRACKET_ITEM})*+\]|."


class Rule(NamedTuple):
    """One line of an ignore file."""

    ignores: bool
    only_folders: bool
    # A pattern for each part of a path, where None stands for any number of parts.
    parts: list[re.Pattern[str] | None]

    def matches(self, names: list[str]) -> bool:
        # The counts of leading names that the parts so far can account for.
        reached = [0]
        for part in self.parts:
            if part is None:
                reached = list(range(reached[0], len(names) + 1))
            else:
                left = (at for at in reached if at < len(names))
                reached = [at + 1 for at in left if part.fullmatch(names[at])]
            if not reached:
                return False
        return len(names) in reached


class Matcher:
    """Matches the `lines` of an ignore file in `folder`, as git reads them."""

    def __init__(self, folder: Path, lines: str, *, in_any_case: bool = False) -> None:
        self._prefix = os.path.join(folder, "")
        self._rules: list[Rule] = []
        flags = re.DOTALL | (re.IGNORECASE if in_any_case else re.NOFLAG)
        for line in re.split("\r?\n", lines.removeprefix("\ufeff")):
            # Git too passes over a line that it cannot read.
            with suppress(re.error):
                if line.strip(" /!") and not line.startswith("#"):
                    self._rules.append(_rule(line, flags))

    def verdict(self, path: str, *, is_folder: bool) -> bool | None:
        """Whether the last line that matches ignores `path`, or None if none does."""
        names = path.removeprefix(self._prefix).split(os.sep)
        for rule in reversed(self._rules):
            # Most rules fail on the name alone, which is quick to see.
            last = rule.parts[-1]
            is_candidate = last is None or last.fullmatch(names[-1])
            if (
                is_candidate
                and (is_folder or not rule.only_folders)
                and rule.matches(names)
            ):
                return rule.ignores
        return None


class Ignored(NamedTuple):
    """The ignore files that hold in one folder, the nearest last."""

    files: tuple[Matcher, ...] = ()

    @classmethod
    def above(cls, root: Path, environment: Environment) -> "Ignored":
        """The user's own file, and those above `root` within its repository."""
        folders = (root, *root.parents)
        top = next((it for it in folders if os.path.exists(it / ".git")), None)
        own = _ask_git(root, "config", "--path", "core.excludesFile")
        for name, below in (("XDG_CONFIG_HOME", ""), ("HOME", ".config")):
            if own is None and (folder := environment.non_empty(name)):
                own = Path(folder, below, "git/ignore")
        rules = cls()._adding(top or root, own) if own else cls()
        for parent in reversed(root.parents):
            if top is None or parent.is_relative_to(top):
                rules = rules.inside(parent)
        return rules

    def inside(self, folder: Path) -> "Ignored":
        """These rules, and those that `folder` adds."""
        exclude = folder / ".git/info/exclude"
        # In a linked work tree or a submodule, `.git` is a file that points elsewhere.
        if os.path.isfile(folder / ".git"):
            exclude = (
                _ask_git(folder, "rev-parse", "--git-path", "info/exclude") or exclude
            )
        return self._adding(folder, exclude)._adding(folder, folder / ".gitignore")

    def covers(self, path: str, *, is_folder: bool) -> bool:
        for file in reversed(self.files):
            if (verdict := file.verdict(path, is_folder=is_folder)) is not None:
                return verdict
        return False

    def _adding(self, folder: Path, file: Path) -> "Ignored":
        with suppress(OSError):
            if file.is_file():
                lines = file.read_bytes().decode(errors="surrogateescape")
                return Ignored((*self.files, Matcher(folder, lines)))
        return self


def _rule(line: str, flags: re.RegexFlag) -> Rule:
    glob = line.removeprefix("!").rstrip(" ")
    if glob.endswith("\\") and line.endswith(" "):
        glob += " "
    only_folders, glob = glob.endswith("/"), glob.removesuffix("/")
    # With no slash in it, a pattern holds at any depth.
    parts = glob.removeprefix("/").split("/") if "/" in glob else ["**", glob]
    if parts[-1] == "**":
        parts.append("*")
    patterns = [None if it == "**" else re.compile(_regex(it), flags) for it in parts]
    return Rule(not line.startswith("!"), only_folders, patterns)


def _regex(glob: str) -> str:
    between_stars = [""]
    for item in re.findall(GLOB_ITEM, glob):
        if item == "*":
            between_stars.append("")
        elif item.startswith("[") and len(item) > 1:
            between_stars[-1] += _bracket(item[1:-1])
        else:
            between_stars[-1] += "." if item == "?" else re.escape(item[-1])
    first, *rest = between_stars
    # The groups never go back, so many stars cannot take exponential time.
    middle = "".join(f"(?>.*?{piece})" for piece in rest[:-1])
    return f"{first}{middle}.*{rest[-1]}" if rest else first


def _bracket(inside: str) -> str:
    negation = "^" if inside.startswith(("!", "^")) else ""
    items = re.findall(rf"{BRACKET_ITEM}|\]", inside[len(negation) :])
    spelt = (it if it == "-" else CLASSES.get(it, re.escape(it[-1])) for it in items)
    return f"[{negation}{''.join(spelt)}]"


def _ask_git(folder: Path, *arguments: str) -> Path | None:
    """A path that git prints, if git is installed and has one."""
    try:
        printed = subprocess.check_output(
            ["git", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return folder / os.fsdecode(printed).rstrip()
