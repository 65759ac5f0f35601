"""Verdicts on calls that wait for a person. Giving one needs no lease."""

import json
from typing import NamedTuple

from ..outcome import has_ended
from ..text import to_json
from . import runs
from .database import Conflict, Connection, NotFound, Transaction


class Verdict(NamedTuple):
    approve: bool
    # For a denial. It goes to the model.
    reason: str | None = None


class Approvals(Connection):
    async def decide(self, run_id: str, call_id: str, given: Verdict) -> None:
        """Decide a pending call, once, and put its run back in the queue."""

        def work(store: Transaction) -> None:
            status = runs.find(store, run_id).status
            if has_ended(status):
                raise Conflict(f"the run has ended as {status}")
            if verdict(store, run_id, call_id):
                raise Conflict(f"{call_id} is already decided")
            sql = """UPDATE approvals SET verdict = ? WHERE run_id = ? AND call_id = ?
                RETURNING call_id"""
            if not store.row(sql, to_json(given._asdict()), run_id, call_id):
                raise NotFound(f"no call {call_id} waits for approval in this run")
            runs.wake(store, run_id)

        await self.transact("durable-write", work)

    async def verdict(self, run_id: str, call_id: str) -> Verdict | None:
        return await self.transact("read", lambda it: verdict(it, run_id, call_id))


def open_call(store: Transaction, run_id: str, call_id: str) -> None:
    sql = "INSERT INTO approvals (run_id, call_id) VALUES (?, ?)"
    store.execute(sql, run_id, call_id)


def close_call(store: Transaction, run_id: str, call_id: str) -> None:
    sql = "DELETE FROM approvals WHERE run_id = ? AND call_id = ?"
    store.execute(sql, run_id, call_id)


def verdict(store: Transaction, run_id: str, call_id: str) -> Verdict | None:
    sql = """SELECT verdict FROM approvals
        WHERE run_id = ? AND call_id = ? AND verdict IS NOT NULL"""
    row = store.row(sql, run_id, call_id)
    return Verdict(**json.loads(row[0])) if row else None
