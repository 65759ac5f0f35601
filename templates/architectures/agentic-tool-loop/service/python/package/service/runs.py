"""The runs that are queued or running."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import partial

from ..agent import Event, Outcome, Run
from ..agent.run import status_after
from ..agent.trace import describe
from .settings import ServiceSettings
from .store import Store
from .work import Work


class QueueFullError(Exception):
    pass


class ClosedError(Exception):
    pass


@dataclass
class _Live:
    run: Run
    news: asyncio.Event = field(default_factory=asyncio.Event)

    def wake_readers(self) -> None:
        self.news.set()
        self.news = asyncio.Event()


class Runs:
    def __init__(self, work: Work, store: Store, settings: ServiceSettings) -> None:
        self._work = work
        self._store = store
        self._settings = settings
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._live: dict[str, _Live] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_closed = False

    def submit(self, goal: str) -> str:
        if self._is_closed:
            raise ClosedError
        if len(self._live) >= self._settings.concurrency + self._settings.queue_limit:
            raise QueueFullError
        run = Run(sink=self._record)
        run.on_charge = partial(self._store.update, run.id, "tokens_spent")
        self._store.add(goal, self._work.blank.model_copy(update={"run_id": run.id}))
        self._live[run.id] = _Live(run)
        task = asyncio.create_task(self._see_through(goal, run))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return run.id

    def cancel(self, run_id: str) -> bool:
        """Whether the run had yet to end."""
        if live := self._live.get(run_id):
            live.run.cancel()
        return live is not None

    async def close(self) -> None:
        """Take no more runs, cancel the others and store their outcomes."""
        self._is_closed = True
        for run_id in self._live:
            self.cancel(run_id)
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def follow(self, run_id: str) -> AsyncIterator[str]:
        """Server-sent events: the run's trace from its start, then its outcome."""
        position = 0
        while True:
            if lines := self._store.events(run_id, after=position):
                position = lines[-1][0]
                for _, line in lines:
                    yield f"data: {line}\n\n"
            elif live := self._live.get(run_id):
                await live.news.wait()
            else:
                break
        yield f"event: outcome\ndata: {json.dumps(self._store.get(run_id))}\n\n"

    def _record(self, event: Event) -> None:
        self._store.add_event(event)
        self._live[event["run_id"]].wake_readers()

    async def _see_through(self, goal: str, run: Run) -> None:
        try:
            self._store.finish(await self._execute_in_turn(goal, run))
        except Exception as error:  # noqa: BLE001 - no run may stay unfinished
            # The stored charge stands, as it does after a crash.
            self._store.update(run.id, "error", describe(error))
            self._store.update(run.id, "status", status_after(error))
        finally:
            self._live.pop(run.id).wake_readers()

    async def _execute_in_turn(self, goal: str, run: Run) -> Outcome:
        await run.unless_cancelled(self._slots.acquire)
        seconds = self._settings.run_timeout_seconds
        timed_out = False

        def time_out() -> None:
            nonlocal timed_out
            timed_out = not run.is_cancelled
            run.cancel()

        deadline = asyncio.get_running_loop().call_later(seconds, time_out)
        try:
            self._store.update(run.id, "status", "running")
            outcome = await self._work.execute(goal, run)
        finally:
            deadline.cancel()
            self._slots.release()
        if outcome.status == "cancelled" and timed_out:
            error = f"the run timed out after {seconds:g} s"
            return outcome.model_copy(update={"status": "failed", "error": error})
        return outcome
