"""The holder's way to a run's journal: an event is stored first, and then acted on."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from copy import copy
from typing import TypeVar

from . import events, trace
from .budget.pacing import Left
from .constants import STORE_RETRY
from .events import Event, Record
from .halt import Halt
from .outcome import Stopped
from .settings import AGENT_ROLE
from .state import State
from .store import Append, Held, Shortage, Store, Stored, StoreError, Verdict
from .store.holding import Appended
from .text import random_id
from .trace import Sink
from .transcript import Transcript

T = TypeVar("T")


class Journal:
    """One job's view of the journal. It stamps events with that job."""

    def __init__(
        self, store: Store, held: Held, sinks: Sequence[Sink], halt: Halt
    ) -> None:
        self.job = ""
        self.role = AGENT_ROLE
        self.task_id: str | None = None
        # The rest is shared by the views of all jobs.
        self.run_id = held.run.id
        self.terms = held.run.terms
        self.halt = halt
        self.state = State(held.records)
        self._store = store
        self._lease = held.lease
        self._sinks = sinks
        # Jobs append in turn, so that the state sees events in the store's order.
        self._append_turn = asyncio.Lock()
        self._taken_at = time.monotonic()
        self._earlier_wall_ms = held.run.wall_ms

    def of(self, job: str, role: str, task_id: str | None) -> "Journal":
        view = copy(self)
        view.job, view.role, view.task_id = job, role, task_id
        return view

    @property
    def transcript(self) -> Transcript:
        return self.state.transcripts[self.job]

    @property
    def wall_ms(self) -> int:
        """How long processes have worked on the run. A pause does not count."""
        return self._earlier_wall_ms + int((time.monotonic() - self._taken_at) * 1000)

    async def append(self, *added: Event) -> None:
        """Store events in one transaction. While the store fails, this waits."""
        if added:
            async with self._append_turn:
                await self._write(added)

    async def reserve(
        self, reserved: Event, fits: Callable[[], bool]
    ) -> Shortage | None:
        """Store a reservation that `fits` the run's budget, unless a limit is short."""
        async with self._append_turn:
            self.halt.check()
            return await self._write([reserved]) if fits() else "lasting"

    def announce(self, event: Event) -> None:
        """Tell the sinks of an event that is not stored."""
        trace.publish(self._sinks, self._stamp(event))

    async def shared_room(self) -> Left | None:
        """What is left of the tightest limit that all runs share."""
        return await self._patiently(lambda: self._store.shared_room(self._lease))

    async def verdict(self, call_id: str) -> Verdict | None:
        return await self._patiently(lambda: self._store.verdict(self.run_id, call_id))

    async def keep_lease(self) -> None:
        """Renew the lease until this is cancelled."""
        while True:
            await asyncio.sleep(self._lease.length_ms / 1000 / 3)
            # A failure can wait: a lapsed lease that nobody took is still ours.
            with suppress(StoreError, Stopped):
                self._heed(await self._store.renew(self._lease))

    async def _write(self, added: Sequence[Event]) -> Shortage | None:
        records = [self._stamp(event) for event in added]
        book = self.state.book.copy()
        for record in records:
            book.apply(record)
        # The list of runs must show the very time that the outcome does.
        outcome = records[-1].get("outcome")
        wall_ms = outcome["wall_ms"] if outcome else self.wall_ms
        append = Append(random_id(), self._lease, records, book.spent(), wall_ms)
        appended = await self._patiently(lambda: self._store.append(append))
        self._heed(appended)
        if isinstance(appended, Stored):
            self._take_in(records, appended.last_seq)
            return None
        return "passing" if appended == "passing" else "lasting"

    def _take_in(self, records: list[Record], last_seq: int) -> None:
        for seq, record in enumerate(records, last_seq + 1 - len(records)):
            record["seq"] = seq
            self.state.apply(record)
            trace.publish(self._sinks, record)
        if error := self.state.book.overbilled:
            self.halt.stop(Stopped("budget-exceeded", error))

    def _heed(self, appended: Appended) -> None:
        """Act on what the store says of the lease."""
        if appended == "replaced":
            replaced = Stopped.failed("another process has taken the run over")
            self.halt.abort(replaced)
            raise replaced
        if isinstance(appended, Stored) and appended.is_cancelled:
            self.halt.abort(Stopped.cancelled())

    async def _patiently(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Try until the store answers, or fails once after the run was aborted."""
        has_warned = False
        while True:
            try:
                return await attempt()
            except StoreError as error:
                if not has_warned:
                    self.announce(events.warning(f"waiting for the store: {error}"))
                has_warned = True
            async with self.halt.unless_aborted():
                await asyncio.sleep(STORE_RETRY)

    def _stamp(self, event: Event) -> Record:
        return events.record(self.run_id, self.job, self.role, self.task_id, event)
