"""Runs and their events, as rows in SQLite.

Calls are short and block, so a charge is stored before its request leaves.
"""

import json
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from ..agent import Event, Outcome, SettingsError
from ..agent.text import Json
from .settings import ServiceSettings

SCHEMA_VERSION = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE runs (id TEXT PRIMARY KEY, goal TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX runs_by_status ON runs (json_extract(record, '$.status'));
CREATE TABLE events (id INTEGER PRIMARY KEY, run_id TEXT NOT NULL, line TEXT NOT NULL);
CREATE INDEX events_by_run ON events (run_id);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
FAIL_UNFINISHED = """
UPDATE runs
SET record = json_set(
    record, '$.status', 'failed', '$.error', 'the service stopped before the run ended'
)
WHERE json_extract(record, '$.status') IN ('queued', 'running')
"""


class Store:
    def __init__(self, path: Path) -> None:
        self._connections = ExitStack()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._claim(path)
            self._db = self._connect(path, wait_seconds=5)
            self._prepare()
        except (OSError, sqlite3.Error) as error:
            self.close()
            variable = ServiceSettings.variable("database")
            raise SettingsError(f"{variable}: cannot use {path}: {error}") from error

    def close(self) -> None:
        self._connections.close()

    def add(self, goal: str, blank: Outcome) -> None:
        record = json.dumps(blank.model_dump() | {"status": "queued"})
        row = (blank.run_id, goal, record)
        self._db.execute("INSERT INTO runs VALUES (?, ?, ?)", row)

    def update(self, run_id: str, field: str, value: str | int) -> None:
        query = "UPDATE runs SET record = json_set(record, ?, ?) WHERE id = ?"
        self._db.execute(query, (f"$.{field}", value, run_id))

    def finish(self, outcome: Outcome) -> None:
        row = (json.dumps(outcome.model_dump()), outcome.run_id)
        self._db.execute("UPDATE runs SET record = ? WHERE id = ?", row)

    def get(self, run_id: str) -> Json | None:
        query = "SELECT record FROM runs WHERE id = ?"
        row = self._db.execute(query, (run_id,)).fetchone()
        return json.loads(row[0]) if row else None

    def add_event(self, event: Event) -> None:
        row = (event["run_id"], json.dumps(event))
        self._db.execute("INSERT INTO events (run_id, line) VALUES (?, ?)", row)

    def events(self, run_id: str, after: int) -> list[tuple[int, str]]:
        """A run's trace lines, each with a number to go on from."""
        query = "SELECT id, line FROM events WHERE run_id = ? AND id > ? ORDER BY id"
        return self._db.execute(query, (run_id, after)).fetchall()

    def _connect(self, path: Path, wait_seconds: float) -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=wait_seconds, isolation_level=None)
        return self._connections.enter_context(closing(connection))

    def _claim(self, path: Path) -> None:
        """Keep a second service out: it would take this one's runs for crashed.

        The lock is on a file of its own, so the database can still be backed up.
        """
        lock = self._connect(Path(f"{path.resolve()}.lock"), wait_seconds=0)
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise OSError(f"another service seems to use it ({error})") from error

    def _prepare(self) -> None:
        [version] = self._db.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise OSError(f"a newer service wrote it (schema version {version})")
        # A commit then survives the process without waiting for the disk.
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        if version == 0:
            self._db.executescript(SCHEMA)
        self._db.execute(FAIL_UNFINISHED)
