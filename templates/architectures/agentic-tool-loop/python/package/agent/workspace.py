"""The part of the disk that the file tools can see."""

import os
from collections.abc import Callable, Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

import rignore

# Files are read in pieces of at most this many characters, whatever their size.
BLOCK = 1 << 20


class WorkspaceError(Exception):
    """A path that the tools may not, or cannot, use."""


class Workspace:
    """One folder, less its hidden and git-ignored files and links out of it."""

    def __init__(self, root: Path | None) -> None:
        self._root = root.resolve() if root else None

    @property
    def root(self) -> Path:
        if self._root is None:
            raise WorkspaceError("no workspace is set, so there are no files")
        return self._root

    def name(self, path: Path) -> str:
        """What the model calls a path inside the workspace."""
        return path.relative_to(self.root).as_posix()

    def locate(self, name: str) -> Path:
        """The real path of a visible file or folder."""
        asked = Path(os.path.normpath(self.root / name))
        real = Path(os.path.realpath(asked))
        if self._is_visible(asked) and (real == asked or self._is_visible(real)):
            return real
        # One message for every cause: it must not reveal what exists out of sight.
        raise WorkspaceError(f"{name} is not a visible path in the workspace")

    def files(self, under: Path) -> list[Path]:
        """The regular files at or below a located path, sorted."""
        if under == self.root:
            paths = self._walk()
        else:
            paths = self._walk(
                lambda path: under.is_relative_to(path) or path.is_relative_to(under)
            )
        return sorted((p for p in paths if p.is_file() and not p.is_symlink()), key=str)

    def open_text(self, path: Path) -> TextIO:
        # Opening a pipe or a device could block for ever.
        if not path.is_file():
            raise WorkspaceError(f"{self.name(path)} is not a regular file")
        file = path.open("rb")
        if b"\0" in file.peek():
            file.close()
            raise WorkspaceError(f"{self.name(path)} is not a text file")
        return TextIOWrapper(file, "utf-8-sig", errors="replace", newline="\n")

    def _is_visible(self, target: Path) -> bool:
        if not target.is_relative_to(self.root):
            return False
        # The walk ends at a link. Where that leads is checked on its own.
        return target == self.root or any(
            path == target or path.is_symlink()
            for path in self._walk(target.is_relative_to)
        )

    def _walk(self, keep: Callable[[Path], bool] | None = None) -> Iterator[Path]:
        def exclude(path: Path) -> bool:
            # Hidden even where a .gitignore brings it back with "!".
            return path.name.startswith(".") or (keep is not None and not keep(path))

        # In a repository, the .gitignore files above its top do not count.
        folders = (self.root, *self.root.parents)
        walker = rignore.walk(
            self.root,
            require_git=any(os.path.exists(folder / ".git") for folder in folders),
            read_ignore_files=False,
            should_exclude_entry=exclude,
        )
        while True:
            try:
                path = next(walker, None)
            except OSError:
                continue  # a folder that cannot be read hides only itself
            if path is None:
                return
            yield path
