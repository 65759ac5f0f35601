"""Stopping a run from outside its jobs."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import replace

from .outcome import Stopped


class Cancel:
    """A switch that stays on. It is also on while its `parent` is.

    Use it from the thread of the event loop.
    """

    def __init__(self, parent: "Cancel | None" = None) -> None:
        self._lineage: list[Cancel] = [self, *(parent._lineage if parent else ())]
        self._is_set = False
        self._watchers: list[Callable[[], None]] = []

    @property
    def is_cancelled(self) -> bool:
        return any(switch._is_set for switch in self._lineage)

    def cancel(self) -> None:
        self._is_set = True
        for watcher in self._watchers:
            watcher()

    async def wait(self) -> None:
        happened = asyncio.Event()
        with self.watched(happened.set):
            if not self.is_cancelled:
                await happened.wait()

    @contextmanager
    def watched(self, watcher: Callable[[], None]) -> Iterator[None]:
        for switch in self._lineage:
            switch._watchers.append(watcher)
        try:
            yield
        finally:
            for switch in self._lineage:
                switch._watchers.remove(watcher)


class Halt:
    def __init__(self, cancel: Cancel | None = None) -> None:
        self._reason: Stopped | None = None
        # What is under way is cancelled once this is on.
        self._aborting = Cancel(cancel)
        # Nothing new starts once this is.
        self._stopping = Cancel(self._aborting)

    def stop(self, reason: Stopped) -> None:
        """Let requests and calls that are under way finish. The first reason stands."""
        self._reason = self.reason or reason
        self._stopping.cancel()

    def abort(self, reason: Stopped) -> None:
        self.stop(reason)
        self._aborting.cancel()

    @staticmethod
    def suspension() -> Stopped:
        """The reason that puts a run back in the queue, for another process."""
        return Stopped("queued", "the run waits for another process")

    @property
    def reason(self) -> Stopped | None:
        if self._reason:
            return replace(self._reason)  # A copy, since raising adds to a traceback.
        return Stopped.cancelled() if self._stopping.is_cancelled else None

    def check(self) -> None:
        if reason := self.reason:
            raise reason

    def unless_aborted(self) -> AbstractAsyncContextManager[None]:
        """For work that is worth finishing. An abort cancels it, and raises Stopped."""
        return self._unless(self._aborting)

    def unless_stopped(self) -> AbstractAsyncContextManager[None]:
        """The same for a mere wait, which a stop ends too."""
        return self._unless(self._stopping)

    async def sleep(self, seconds: float) -> None:
        async with self.unless_stopped():
            await asyncio.sleep(seconds)

    @asynccontextmanager
    async def _unless(self, switch: Cancel) -> AsyncIterator[None]:
        # A time-out that is brought forward cancels the block, and needs no task.
        deadline = asyncio.timeout(None)

        def expire() -> None:
            if not deadline.expired():
                deadline.reschedule(0)

        if switch.is_cancelled:
            self.check()
        try:
            async with deadline:
                with switch.watched(expire):
                    yield
        except TimeoutError:
            if not deadline.expired():
                raise
            raise self.reason or Stopped.cancelled() from None
