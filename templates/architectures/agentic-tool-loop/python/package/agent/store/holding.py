"""One process holds a run, by a lease, and only that process may add to its journal."""

from typing import Literal, NamedTuple

from ..budget.book import Spent
from ..events import Record
from ..outcome import Outcome, has_ended, is_interruption
from ..settings import NO_SHARED_LIMITS, Settings
from ..text import Json, random_id, to_json
from . import approvals, runs, spending
from .database import Access, Connection, Transaction
from .runs import Lease, StoredRun
from .spending import Shortage

# What must be on the disk before the run acts on it.
PROMISES = ("reserved", "write_started")


class Held(NamedTuple):
    run: StoredRun
    records: list[Record]
    lease: Lease


class Append(NamedTuple):
    # The same for every attempt at these records.
    id: str
    lease: Lease
    records: list[Record]
    # The run's totals with the records in.
    spent: Spent
    wall_ms: int


class Stored(NamedTuple):
    last_seq: int
    is_cancelled: bool


# After a shortage nothing was stored. If "replaced", the run has another holder.
Appended = Stored | Shortage | Literal["replaced"]


class Holding(Connection):
    async def take(
        self, run_id: str, settings: Settings, *, revive: bool
    ) -> Held | Outcome | None:
        """Take the lease of a run that is queued or has lost its holder.

        With `revive`, also of one that is paused, was cancelled or has failed. Gives
        the outcome if there is nothing to carry on, and None while another holds it.
        """
        length_ms = int(settings.lease_seconds * 1000)

        def work(store: Transaction) -> Held | Outcome | None:
            run = runs.find(store, run_id)
            can_revive = is_interruption(run.status) or run.status == "failed"
            if run.outcome and not (revive and can_revive):
                return run.outcome
            holder, now = random_id(), store.now()
            sql = """UPDATE runs SET holder = ?, lease_until = ?, status = 'running',
                    outcome = NULL, ended_at = NULL
                WHERE id = ? AND lease_until < ? RETURNING account"""
            row = store.row(sql, holder, now + length_ms, run_id, now)
            if row is None:
                return None
            spending.charge_orphans(store, now)
            # The stand-in spends nothing, so no limit is in its way.
            limits = NO_SHARED_LIMITS if run.terms.offline else settings.shared_limits
            lease = Lease(run_id, holder, length_ms, row[0], limits)
            return Held(run, runs.records(store, run_id, 0), lease)

        return await self.transact("write", work)

    async def waiting(self, origin: str, limit: int) -> list[str]:
        """The oldest runs of `origin` that are queued or have lost their holder."""
        sql = """SELECT id FROM runs WHERE origin = ?
            AND status IN ('queued', 'running') AND lease_until < ? ORDER BY number LIMIT ?"""
        rows = await self.transact(
            "read", lambda it: it.rows(sql, origin, it.now(), limit)
        )
        return [run_id for (run_id,) in rows]

    async def renew(self, lease: Lease) -> Appended:
        renewed = await self.transact("write", lambda it: _renew(it, lease, it.now()))
        return renewed or "replaced"

    async def append(self, append: Append) -> Appended:
        """Store records with all that follows from them. A repeat changes nothing."""
        has_promise = any(record["event"] in PROMISES for record in append.records)
        access: Access = "durable-write" if has_promise else "write"
        return await self.transact(access, lambda store: _write(store, append))


def _renew(store: Transaction, lease: Lease, now: int) -> Stored | None:
    sql = """UPDATE runs SET lease_until = ? WHERE id = ? AND holder = ?
        RETURNING last_seq, cancel_requested"""
    row = store.row(sql, now + lease.length_ms, lease.run_id, lease.holder)
    return Stored(row[0], row[1] == 1) if row else None


def _write(store: Transaction, append: Append) -> Appended:
    _, lease, records, spent, wall_ms = append
    sql = "SELECT last_seq FROM runs WHERE id = ? AND last_append = ?"
    if row := store.row(sql, lease.run_id, append.id):
        return Stored(row[0], is_cancelled=False)
    # Even a holder that was replaced settles its cost.
    for record in records:
        if record["event"] == "turn":
            spending.settle(store, record)
    now = store.now()
    renewed = _renew(store, lease, now)
    if renewed is None:
        return "replaced"
    for record in records:
        match record["event"]:
            case "reserved":
                if shortage := spending.reserve(store, lease, record, now):
                    return shortage
            case "sandbox" if record["decision"] == "ask":
                approvals.open_call(store, lease.run_id, record["call_id"])
            case "write_started" | "tool_call" if not record.get("ok"):
                approvals.close_call(store, lease.run_id, record["call_id"])
            case "ended":
                _release(store, record["outcome"], now)
    runs.insert_records(store, records, renewed.last_seq + 1)
    last_seq = renewed.last_seq + len(records)
    sql = """UPDATE runs SET last_seq = ?, last_append = ?, tokens_spent = ?, cost = ?,
        wall_ms = ? WHERE id = ?"""
    totals = spent.usage.total, spent.cost, wall_ms
    store.execute(sql, last_seq, append.id, *totals, lease.run_id)
    return Stored(last_seq, renewed.is_cancelled)


def _release(store: Transaction, outcome: Json, now: int) -> None:
    run_id, status = outcome["run_id"], outcome["status"]
    stored = None if status == "queued" else to_json(outcome)
    ended_at = now if has_ended(status) else None
    sql = """UPDATE runs SET holder = NULL, lease_until = 0, status = ?, outcome = ?,
        ended_at = ? WHERE id = ? RETURNING cancel_requested"""
    is_cancelled = store.number(sql, status, stored, ended_at, run_id) == 1
    if has_ended(status):
        store.execute("UPDATE runs SET cancel_requested = 0 WHERE id = ?", run_id)
    # A call may have been decided, or the run cancelled, while other jobs went on.
    verdicts = (approvals.verdict(store, run_id, it["id"]) for it in outcome["pending"])
    if is_cancelled or any(verdicts):
        runs.wake(store, run_id)
    spending.charge_orphans(store, now)
