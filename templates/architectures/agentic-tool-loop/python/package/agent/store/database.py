"""What the store needs of a database, and how it runs a transaction on one."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Literal, Protocol, TypeVar

from ..text import describe

T = TypeVar("T")

Access = Literal[
    "read",
    "write",  # One writer at a time, among all processes.
    "durable-write",  # The same, and the commit survives a power cut.
]
Value = str | int | None
Row = Sequence[Any]


class Database(Protocol):
    """One connection, which is used by one thread at a time."""

    # Whether its calls can wait for a disk, a network or a lock.
    may_block: bool
    # An SQL expression for the milliseconds since 1970.
    now: str

    def begin(self, access: Access) -> None: ...

    def query(self, sql: str, values: Sequence[Value]) -> Sequence[Row]:
        """Run a statement with `?` for each value. Cells are None, text or integers."""
        ...

    def has_table(self, name: str) -> bool: ...

    def close(self) -> None: ...


class StoreError(Exception):
    """The database failed."""


class Rejected(Exception):
    """A request that the store cannot meet, through no fault of its own."""


class Invalid(Rejected):
    pass


class NotFound(Rejected):
    pass


class Conflict(Rejected):
    pass


class QueueFull(Rejected):
    pass


class Transaction:
    def __init__(self, database: Database) -> None:
        self.database = database

    def rows(self, sql: str, *values: Value) -> Sequence[Row]:
        return self.database.query(sql, values)

    def row(self, sql: str, *values: Value) -> Row | None:
        rows = self.database.query(sql, values)
        return rows[-1] if rows else None

    def execute(self, sql: str, *values: Value) -> None:
        self.database.query(sql, values)

    def number(self, sql: str, *values: Value) -> int:
        """The one cell of a query, or 0 if it has no row."""
        rows = self.database.query(sql, values)
        return int(rows[0][0]) if rows else 0

    def now(self) -> int:
        """The store's clock, which all processes share."""
        [(now,)] = self.rows(f"SELECT {self.database.now} + clock_offset_ms FROM meta")
        return int(now)


class Connection:
    def __init__(self, database: Database) -> None:
        self._database = database
        # A host may use one store from several event loops.
        self._turn = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "store") if database.may_block else None

    async def transact(self, access: Access, work: Callable[[Transaction], T]) -> T:
        """Where a database may block, `work` gets a thread and stalls nothing else."""
        return await self._call(lambda: self._transact(access, work))

    async def advance_clock(self, seconds: float) -> None:
        """For tests: move the clock of every process that uses this store."""
        sql = "UPDATE meta SET clock_offset_ms = clock_offset_ms + ?"
        await self.transact("write", lambda it: it.execute(sql, int(seconds * 1000)))

    async def close(self) -> None:
        await self._call(self._database.close)
        if self._thread:
            self._thread.shutdown(wait=False)

    async def _call(self, work: Callable[[], T]) -> T:
        if self._thread is None:
            with self._turn:
                return work()
        return await asyncio.wrap_future(self._thread.submit(work))

    def _transact(self, access: Access, work: Callable[[Transaction], T]) -> T:
        try:
            self._database.begin(access)
            value = work(Transaction(self._database))
            self._database.query("COMMIT", ())
        except BaseException as error:
            # The first error is the one to tell, and it may have ended the transaction.
            with suppress(Exception):
                self._database.query("ROLLBACK", ())
            if isinstance(error, Exception) and not isinstance(error, Rejected):
                raise StoreError(describe(error)) from error
            raise
        return value
