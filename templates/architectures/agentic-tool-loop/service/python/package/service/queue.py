"""The carrier that works on runs in this process. Its queue is the store."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field

from ..agent import Engine, Stopped, lifecycle
from ..agent.constants import STORE_POLL, STORE_RETRY
from ..agent.halt import Halt
from ..agent.run import HeldRun
from ..agent.store import StoreError
from ..agent.text import describe
from ..agent_cli.output import note
from .carrier import ORIGIN
from .engines import Engines
from .settings import ServiceSettings

# How often the store is asked for runs that other processes accepted or left behind.
QUEUE_POLL = 0.5
# The wait before a run that could not be taken is tried again.
REST = 5
# How long aborted runs get to go back in the queue. After that their leases lapse.
LAST_WRITES = 3


@dataclass
class Claim:
    has_slot: bool
    halt: Halt = field(default_factory=Halt)


class Queue:
    def __init__(self, engines: Engines, settings: ServiceSettings) -> None:
        self._engines = engines
        self._settings = settings
        # The runs that this process has in hand. It never takes one of them a second
        # time, though its lease may lapse while the store is locked.
        self._claims: dict[str, Claim] = {}
        self._has_work = asyncio.Event()
        self._is_stopping = False
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self) -> None:
        self._spawn(self._dispatch())

    def wake(self, run_id: str) -> None:
        self._has_work.set()

    def cancel(self, run_id: str) -> None:
        self._spawn(self._see_cancelled(run_id))

    async def stop(self) -> None:
        self._is_stopping = True
        await self._suspend_all(Halt.stop, self._settings.stop_grace_seconds)
        await self._suspend_all(Halt.abort, LAST_WRITES)
        for task in self._tasks:
            task.cancel()

    async def _dispatch(self) -> None:
        while not self._is_stopping:
            self._has_work.clear()
            try:
                await self._fill_slots()
            except StoreError as error:
                note(f"warning: cannot read the queue: {error}")
                await asyncio.sleep(REST)
            with suppress(TimeoutError):
                async with asyncio.timeout(QUEUE_POLL):
                    await self._has_work.wait()

    async def _fill_slots(self) -> None:
        in_use = sum(claim.has_slot for claim in self._claims.values())
        free = self._settings.concurrency - in_use
        if free == 0:
            return
        # The runs in hand may be listed too.
        waiting = await self._engines.store.waiting(ORIGIN, free + len(self._claims))
        for run_id in [it for it in waiting if it not in self._claims][:free]:
            if claim := self._claim(run_id, has_slot=True):
                self._spawn(self._use_slot(run_id, claim))

    async def _use_slot(self, run_id: str, claim: Claim) -> None:
        try:
            await self._carry(run_id, claim.halt)
        except Exception as error:  # noqa: BLE001 - no run may stop the queue
            note(f"warning: run {run_id} has to wait: {describe(error)}")
            # It rests without its slot, so that it holds up no other run.
            claim.has_slot = False
            with suppress(Stopped):
                await claim.halt.sleep(REST)
        finally:
            self._release(run_id)

    async def _see_cancelled(self, run_id: str) -> None:
        """Whoever takes a run that was asked to cancel ends it, which needs no slot."""
        while not self._is_stopping:
            if claim := self._claim(run_id, has_slot=False):
                is_done = True
                # After an error it is left to the queue, as the request is stored.
                with suppress(Exception):
                    is_done = await self._carry(run_id, claim.halt)
                self._release(run_id)
                if is_done:
                    return
            else:
                self._claims[run_id].halt.abort(Stopped.cancelled())
            await asyncio.sleep(STORE_POLL)

    async def _carry(self, run_id: str, halt: Halt) -> bool:
        """Carry a run on as far as it goes. False if another process holds it."""
        store = self._engines.store
        stored = await store.run(run_id)
        engine = await self._engines.of(stored.terms.kind, stored.terms.offline)
        if stored.status == "running":
            # Its holder may only be locked out, with an answer in hand.
            # It gets to write first.
            await store.transact("write", lambda _: None)
            with suppress(Stopped):
                await halt.sleep(2 * STORE_RETRY)
        taken = await lifecycle.take(engine, run_id, halt, revive=False)
        if isinstance(taken, HeldRun):
            await _work_within(self._settings.run_timeout_seconds, engine, taken)
        return taken is not None

    async def _suspend_all(
        self, how: Callable[[Halt, Stopped], None], patience: float
    ) -> None:
        for claim in self._claims.values():
            how(claim.halt, Halt.suspension())
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while self._claims:  # noqa: ASYNC110 - this happens once
                    await asyncio.sleep(STORE_POLL)

    def _claim(self, run_id: str, *, has_slot: bool) -> Claim | None:
        """None if the run is in hand already, or the service is stopping."""
        if self._is_stopping or run_id in self._claims:
            return None
        return self._claims.setdefault(run_id, Claim(has_slot))

    def _release(self, run_id: str) -> None:
        del self._claims[run_id]
        self._has_work.set()

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


async def _work_within(seconds: float, engine: Engine, run: HeldRun) -> None:
    """The time limit counts what every process has worked on the run, and no pause."""
    setting = ServiceSettings.variable("run_timeout_seconds")
    late = Stopped.failed(f"the run passed its deadline of {seconds:g} s ({setting})")
    left = seconds - run.journal.wall_ms / 1000
    timer = asyncio.get_running_loop().call_later(left, run.halt.abort, late)
    try:
        await lifecycle.carry_on(engine, run)
    finally:
        timer.cancel()
