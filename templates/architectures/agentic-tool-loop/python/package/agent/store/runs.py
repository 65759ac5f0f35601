"""The list of runs: accepting, finding, cancelling and pruning them."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple, Self

from ..budget.usage import Budget
from ..events import Record
from ..money import Usd, to_dollars
from ..outcome import Outcome, Status, has_ended
from ..settings import SharedLimits
from ..text import Json, timestamp, to_json
from .database import Conflict, Connection, NotFound, QueueFull, Row, Transaction

# Runs are pruned this many at a time, so that others can write in between.
PRUNE_BATCH = 200
LARGEST_NUMBER = 2**63 - 1

COLUMNS = """id, number, created_at, origin, status, terms, tokens_spent, cost,
    wall_ms, outcome"""

Kind = Literal["agent", "team"]


class Terms(NamedTuple):
    """What is fixed when a run is accepted, and holds for whoever carries it on."""

    kind: Kind
    goal: str
    after: str | None
    account: str | None
    offline: bool
    workspace: str | None
    budget: Budget
    # The further limits of this kind of run.
    limits: Json

    def to_json(self) -> Json:
        return {**self._asdict(), "budget": self.budget.to_json()}

    @classmethod
    def from_json(cls, json: Json) -> Self:
        fields = {**json, "budget": Budget.from_json(json["budget"])}
        return cls._make(fields[name] for name in cls._fields)


class Admission(NamedTuple):
    """Who hands in a run, and on what conditions."""

    # Such as "command" or "service". A service carries on only the runs of its origin.
    origin: str = "library"
    # Given again in one account, it yields the first run and starts no other.
    idempotency_key: str | None = None
    # The most runs of this origin that may be queued or running.
    capacity: int | None = None


class Lease(NamedTuple):
    """One process's hold on a run, and the limits under which it spends."""

    run_id: str
    holder: str
    length_ms: int
    # Empty for runs with no account, which count as one.
    account: str
    limits: SharedLimits


class StoredRun(NamedTuple):
    id: str
    number: int
    created_at: int
    origin: str
    status: Status
    terms: Terms
    tokens_spent: int
    cost: Usd | None
    wall_ms: int
    # Set while the run is paused or has ended.
    outcome: Outcome | None

    def summary(self) -> Json:
        """The run as lists show it."""
        return {
            "run_id": self.id,
            "status": self.status,
            "kind": self.terms.kind,
            "goal": self.terms.goal,
            "account": self.terms.account,
            "after": self.terms.after,
            "created_at": timestamp(self.created_at),
            "tokens_spent": self.tokens_spent,
            "token_budget": self.terms.budget.tokens,
            "cost_usd": to_dollars(self.cost),
            "wall_ms": self.wall_ms,
        }

    def with_journal(self, records: Sequence[Record]) -> Json:
        """The run with all that happened in it, as `show` and the console read it."""
        outcome = self.outcome.model_dump() if self.outcome else None
        return {"run": self.summary(), "outcome": outcome, "journal": records}


class Page(NamedTuple):
    """Some runs, newest first."""

    runs: list[StoredRun]
    # The `before` of the next page, if there is one.
    next: int | None

    def to_json(self) -> Json:
        return {"runs": [run.summary() for run in self.runs], "next": self.next}


class Runs(Connection):
    async def accept(
        self, run_id: str, terms: Terms, admission: Admission, inherited: Record | None
    ) -> str:
        """Queue a run whose journal begins with `inherited`, and give its id."""

        def work(store: Transaction) -> str:
            if earlier := _repeated(store, terms, admission):
                return earlier
            _check_capacity(store, admission)
            sql = """INSERT INTO runs (id, number, created_at, origin, account,
                    idempotency_key, terms, status, last_seq)
                VALUES (?, (SELECT COALESCE(MAX(number), 0) + 1 FROM runs),
                    ?, ?, ?, ?, ?, 'queued', ?)"""
            sender = admission.origin, terms.account or "", admission.idempotency_key
            first = [inherited] if inherited else []
            stored = to_json(terms.to_json())
            store.execute(sql, run_id, store.now(), *sender, stored, len(first))
            insert_records(store, first, 1)
            return run_id

        # Whoever is told that a run was accepted must be able to rely on it.
        return await self.transact("durable-write", work)

    async def run(self, run_id: str) -> StoredRun:
        return await self.transact("read", lambda store: find(store, run_id))

    async def journal(
        self, run_id: str, after: int = 0
    ) -> tuple[StoredRun, list[Record]]:
        """A run, and the records of its journal whose `seq` is above `after`."""
        return await self.transact(
            "read", lambda store: (find(store, run_id), records(store, run_id, after))
        )

    async def runs(self, limit: int, before: int | None = None) -> Page:
        sql = (
            f"SELECT {COLUMNS} FROM runs WHERE number < ? ORDER BY number DESC LIMIT ?"
        )
        below = LARGEST_NUMBER if before is None else min(before, LARGEST_NUMBER)

        def work(store: Transaction) -> Page:
            rows = store.rows(sql, below, limit + 1)
            runs = list(map(_parse, rows[:limit]))
            return Page(runs, runs[-1].number if runs and len(rows) > limit else None)

        return await self.transact("read", work)

    async def request_cancel(self, run_id: str) -> bool:
        """Ask the present or next holder to cancel the run. False if it ended."""

        def work(store: Transaction) -> bool:
            if has_ended(find(store, run_id).status):
                return False
            store.execute("UPDATE runs SET cancel_requested = 1 WHERE id = ?", run_id)
            wake(store, run_id)
            return True

        return await self.transact("write", work)

    async def is_cancel_requested(self, run_id: str) -> bool:
        sql = "SELECT cancel_requested FROM runs WHERE id = ?"
        return await self.transact("read", lambda it: it.number(sql, run_id) == 1)

    async def prune(self, seconds: float) -> int:
        """Delete the runs that ended that long ago, but not their spending."""
        count = last = 0
        while numbers := await self.transact("write", partial(_prune, seconds, last)):
            count, last = count + len(numbers), numbers[-1]
        return count


def find(store: Transaction, run_id: str) -> StoredRun:
    row = store.row(f"SELECT {COLUMNS} FROM runs WHERE id = ?", run_id)
    if row is None:
        raise NotFound(f"there is no run {run_id}")
    return _parse(row)


def wake(store: Transaction, run_id: str) -> None:
    """Put a paused run back in the queue."""
    sql = """UPDATE runs SET status = 'queued', outcome = NULL
        WHERE id = ? AND status = 'paused'"""
    store.execute(sql, run_id)


def records(store: Transaction, run_id: str, after: int) -> list[Record]:
    sql = "SELECT seq, record FROM journal WHERE run_id = ? AND seq > ? ORDER BY seq"
    rows = store.rows(sql, run_id, min(after, LARGEST_NUMBER))
    return [{**json.loads(text), "seq": seq} for seq, text in rows]


def insert_records(store: Transaction, records: Sequence[Record], first: int) -> None:
    sql = "INSERT INTO journal VALUES (?, ?, ?)"
    for seq, record in enumerate(records, first):
        store.execute(sql, record["run_id"], seq, to_json(record))


def _parse(row: Row) -> StoredRun:
    stored = StoredRun._make(row)
    *_, terms, _, _, _, outcome = row
    return stored._replace(
        terms=Terms.from_json(json.loads(terms)),
        outcome=outcome and Outcome.model_validate(json.loads(outcome)),
    )


def _repeated(store: Transaction, terms: Terms, admission: Admission) -> str | None:
    """The run that already has this idempotency key."""
    if admission.idempotency_key is None:
        return None
    sql = "SELECT id FROM runs WHERE account = ? AND idempotency_key = ?"
    row = store.row(sql, terms.account or "", admission.idempotency_key)
    if row is None:
        return None
    earlier = find(store, row[0])
    if (earlier.terms.goal, earlier.terms.after) != (terms.goal, terms.after):
        raise Conflict("this idempotency key was used for another request")
    return earlier.id


def _check_capacity(store: Transaction, admission: Admission) -> None:
    sql = (
        "SELECT COUNT(*) FROM runs WHERE origin = ? AND status IN ('queued', 'running')"
    )
    capacity = admission.capacity
    if capacity is not None and store.number(sql, admission.origin) >= capacity:
        raise QueueFull("the queue is full")


def _prune(seconds: float, above: int, store: Transaction) -> list[int]:
    """Delete some old runs whose number is `above` this one, and give their numbers."""
    cutoff = int(max(0, store.now() - seconds * 1000))
    sql = """SELECT id, number FROM runs WHERE number > ? AND ended_at <= ?
        ORDER BY number LIMIT ?"""
    old = store.rows(sql, above, cutoff, PRUNE_BATCH)
    for run_id, _ in old:
        for table in ("journal", "approvals", "reservations"):
            store.execute(f"DELETE FROM {table} WHERE run_id = ?", run_id)
        store.execute("DELETE FROM runs WHERE id = ?", run_id)
    return [number for _, number in old]
