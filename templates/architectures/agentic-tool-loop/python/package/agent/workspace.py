"""What tools may see of the disk: one folder, less its secret and ignored files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from .constants import UNSEEN_FILES
from .environment import variable
from .ignored import Ignored, Matcher
from .settings import Settings

# SQLite keeps files beside a database, under its name and one of these endings.
SQLITE_ENDINGS = ("", "-wal", "-shm", "-journal")


class WorkspaceError(Exception):
    """A path that the tools may not, or cannot, use."""


class Workspace:
    """Its rules are read on first use, as many runs never look at a file."""

    def __init__(
        self,
        root: Path | None,
        settings: Settings | None = None,
        unseen_patterns: Sequence[str] = UNSEEN_FILES,
    ) -> None:
        self._root = root
        self._settings = settings or Settings()
        self._unseen_patterns = unseen_patterns

    @cached_property
    def root(self) -> Path:
        """Free of links, so that a prefix tells inside from outside."""
        if self._root is None:
            setting = variable("AGENT_WORKSPACE")
            raise WorkspaceError(f"there is no workspace until {setting} is set")
        return self._root.resolve()

    def locate(self, name: str) -> Path:
        """The real place of a visible file or folder."""
        with suppress(OSError, ValueError):
            target = Path(os.path.realpath(self.root / name, strict=True))
            if self._is_spelt_as_on_disk(target) and self._rules_above(target):
                return target
        # One message for every cause, so that it tells nothing of files out of sight.
        raise WorkspaceError(f"{name} is missing, hidden or outside the workspace")

    def files(self, under: Path) -> Iterator[Path]:
        """The visible regular files at or under a place, by name. Links are skipped."""
        rules = self._rules_above(under)
        to_visit = [(under, under.is_dir(), rules)] if rules else []
        while to_visit:
            path, is_folder, rules = to_visit.pop()
            if is_folder:
                rules = rules.inside(path)
                children = sorted(self._children(path, rules), reverse=True)
                to_visit += [(path / name, is_dir, rules) for name, is_dir in children]
            else:
                yield path

    def name(self, path: Path) -> str:
        """A path as the model sees and cites it."""
        return path.relative_to(self.root).as_posix()

    def _children(self, folder: Path, rules: Ignored) -> Iterator[tuple[str, bool]]:
        """The visible names in `folder`, each with whether it is a folder."""
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                is_plain = is_folder or entry.is_file(follow_symlinks=False)
                if is_plain and self._shows(entry.path, rules, is_folder=is_folder):
                    yield entry.name, is_folder

    def _is_spelt_as_on_disk(self, place: Path) -> bool:
        """Where a disk ignores case, another spelling would slip past the rules."""
        steps = [it for it in (place, *place.parents) if self.root in it.parents]
        return all(step.name in os.listdir(step.parent) for step in steps)

    def _rules_above(self, place: Path) -> Ignored | None:
        """The rules of the folder that holds `place`, if each step to it is visible."""
        if not place.is_relative_to(self.root):
            return None
        path, rules = self.root, self._outer_rules
        for part in place.relative_to(self.root).parts:
            path, rules = path / part, rules.inside(path)
            if not self._shows(str(path), rules, is_folder=path.is_dir()):
                return None
        return rules

    def _shows(self, path: str, rules: Ignored, *, is_folder: bool) -> bool:
        return not (
            os.path.basename(path) == ".git"
            or path in self._own_files
            or self._unseen.verdict(path, is_folder=is_folder)
            or rules.covers(path, is_folder=is_folder)
        )

    @cached_property
    def _own_files(self) -> set[str]:
        """The env file and the store."""
        places = self._settings.environment.file_path, self._settings.store
        real = [os.path.realpath(place) for place in places if place]
        return {place + ending for place in real for ending in SQLITE_ENDINGS}

    @cached_property
    def _unseen(self) -> Matcher:
        return Matcher(self.root, "\n".join(self._unseen_patterns), in_any_case=True)

    @cached_property
    def _outer_rules(self) -> Ignored:
        return Ignored.above(self.root, self._settings.environment)
