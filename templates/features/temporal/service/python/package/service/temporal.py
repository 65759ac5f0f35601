"""The carrier that hands runs to Temporal. Until it has, they wait in the store."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress

from ..agent import SettingsError
from ..agent.store import Rejected, StoreError
from ..agent_cli.output import note
from ..durable.client import Temporal, TemporalFailure, see_cancelled
from ..durable.settings import Settings
from .carrier import ORIGIN
from .engines import Engines
from .settings import ServiceSettings

# How often the store is asked for runs that Temporal may not have heard of.
SWEEP = 5
# The oldest runs come first, and the others as those are taken.
SWEEP_LIMIT = 1000


class Handover:
    def __init__(self, engines: Engines, settings: ServiceSettings) -> None:
        self._engines = engines
        self._settings = Settings.of(engines.parts.settings)
        self._deadline = settings.run_timeout_seconds
        # Connected on first use, so that the service accepts runs while it is down.
        self._temporal: Temporal | None = None
        self._woken: set[str] = set()
        # The runs that waited at the last sweep.
        self._swept: set[str] = set()
        self._has_work = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self) -> None:
        self._spawn(self._dispatch())

    def wake(self, run_id: str) -> None:
        self._woken.add(run_id)
        self._has_work.set()

    def cancel(self, run_id: str) -> None:
        self._spawn(self._end_cancelled(run_id))

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _dispatch(self) -> None:
        next_sweep = time.monotonic()
        while True:
            self._has_work.clear()
            try:
                temporal = await self._wake_workflows()
                if time.monotonic() >= next_sweep:
                    await self._sweep(temporal)
                    next_sweep = time.monotonic() + SWEEP
            except (TemporalFailure, StoreError, Rejected) as error:
                note(f"warning: runs wait in the store: {error}")
                self._swept.clear()
                await asyncio.sleep(SWEEP)
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_work.wait(), SWEEP)

    async def _wake_workflows(self) -> Temporal:
        """What a failure leaves undone, the next sweep finds."""
        woken, self._woken = self._woken, set()
        self._temporal = self._temporal or await Temporal.connect(self._settings)
        for run_id in woken:
            run = await self._engines.store.run(run_id)
            await self._temporal.wake(run, self._deadline)
        return self._temporal

    async def _sweep(self, temporal: Temporal) -> None:
        """See that every waiting run has a workflow."""
        waiting = await self._engines.store.waiting(ORIGIN, SWEEP_LIMIT)
        for run_id in waiting:
            # Signals add up in the history, so a run that waits gets only one.
            hand_over = temporal.start if run_id in self._swept else temporal.wake
            await hand_over(await self._engines.store.run(run_id), self._deadline)
        self._swept = set(waiting)

    async def _end_cancelled(self, run_id: str) -> None:
        # If this fails, the next worker to take the run ends it.
        with suppress(StoreError, Rejected, SettingsError):
            terms = (await self._engines.store.run(run_id)).terms
            engine = await self._engines.of(terms.kind, terms.offline)
            await see_cancelled(engine, run_id)
        self.wake(run_id)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        # The event loop alone would not keep a task alive.
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
