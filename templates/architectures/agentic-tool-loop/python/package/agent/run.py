"""One run: its identity, who watches it, how it is cancelled and how it ended."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Self, TypeVar
from uuid import uuid4

from pydantic import BaseModel

from .job import Status
from .ledger import Ledger
from .trace import Trace, TraceSink

T = TypeVar("T")


class RunCancelledError(Exception):
    def __init__(self) -> None:
        super().__init__("the run was cancelled")


@dataclass(kw_only=True)
class Run:
    id: str = field(default_factory=lambda: uuid4().hex)
    # Gets this run's events, as does the sink of `set_trace_sink`.
    sink: TraceSink | None = None
    # The observer of the run's ledger.
    on_charge: Callable[[int], None] | None = None
    _cancelled: asyncio.Event = field(default_factory=asyncio.Event, init=False)

    def trace(self, role: str, task_id: str | None = None) -> Trace:
        return Trace(self.id, role, task_id, self.sink)

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    def cancel(self) -> None:
        """Stop all work. Unlike cancelling its task, this still yields an outcome."""
        self._cancelled.set()

    async def unless_cancelled(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do `work`, or let it unwind and raise RunCancelledError."""
        if self.is_cancelled:
            raise RunCancelledError
        task = asyncio.ensure_future(work())
        cancelled = asyncio.create_task(self._cancelled.wait())
        try:
            await asyncio.wait([task, cancelled], return_when=asyncio.FIRST_COMPLETED)
        finally:
            cancelled.cancel()
            if task.cancel():
                await asyncio.wait([task])
        if task.cancelled():
            raise RunCancelledError
        return task.result()


class Outcome(BaseModel, defer_build=True):
    run_id: str
    status: Status
    answer: str = ""
    error: str | None = None
    tokens_spent: int
    token_budget: int
    wall_ms: int

    @classmethod
    def of(cls, run_id: str, ledger: Ledger, seconds: float, **ending: object) -> Self:
        """Add the cost to the fields of an ending."""
        cost = {
            "tokens_spent": ledger.usage.total,
            "token_budget": ledger.budget,
            "wall_ms": round(seconds * 1000),
        }
        return cls.model_validate({"run_id": run_id, **cost, **ending})


def status_after(error: Exception) -> Status:
    return "cancelled" if isinstance(error, RunCancelledError) else "failed"
