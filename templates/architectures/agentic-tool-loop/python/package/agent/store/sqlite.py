"""The store on SQLite: in a file, or in memory."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from ..constants import STORE_BUSY_WAIT, STORE_POLL
from .database import Access, Row, Value


class Sqlite:
    now = "CAST((julianday('now') - 2440587.5) * 86400000 AS BIGINT)"

    def __init__(self, place: Path | str, *, may_block: bool) -> None:
        self.may_block = may_block
        self._connection = sqlite3.connect(
            place, STORE_BUSY_WAIT, isolation_level=None, check_same_thread=False
        )

    @classmethod
    def in_memory(cls) -> Self:
        return cls(":memory:", may_block=False)

    @classmethod
    def open(cls, path: Path) -> Self:
        _create_private(path.absolute())
        file = cls(path.absolute(), may_block=True)
        # SQLite does not wait here for a process that is doing the same.
        deadline = time.monotonic() + STORE_BUSY_WAIT
        while True:
            try:
                file.query("PRAGMA journal_mode = WAL", ())
                return file
            except sqlite3.Error as error:
                if not _is_busy(error) or time.monotonic() > deadline:
                    file.close()
                    raise
            time.sleep(STORE_POLL)

    def begin(self, access: Access) -> None:
        if self.may_block and access != "read":
            level = "FULL" if access == "durable-write" else "NORMAL"
            self._connection.execute(f"PRAGMA synchronous = {level}")
        sql = "BEGIN" if access == "read" else "BEGIN IMMEDIATE"
        # This gives up on a process that keeps the lock, not on a queue that is moving.
        while True:
            commits_before = self._commits()
            try:
                self._connection.execute(sql)
                return
            except sqlite3.Error as error:
                if not _is_busy(error) or self._commits() == commits_before:
                    raise

    def query(self, sql: str, values: Sequence[Value]) -> Sequence[Row]:
        return self._connection.execute(sql, values).fetchall()

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?"
        return bool(self.query(sql, [name]))

    def close(self) -> None:
        self._connection.close()

    def _commits(self) -> Sequence[Row]:
        """Changes with each commit of another connection."""
        return self.query("PRAGMA data_version", ()) if self.may_block else ()


def _is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorname.startswith("SQLITE_BUSY")


def _create_private(path: Path) -> None:
    """The journal holds all that was said, so it is its user's alone, and not git's."""
    if not path.parent.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        (path.parent / ".gitignore").write_text("*\n")
    # Never opens a file that exists: closing it would drop this process's locks on it.
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
