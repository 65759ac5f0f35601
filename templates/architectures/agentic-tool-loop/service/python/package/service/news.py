"""Tells event streams what their runs do in this process, so they need not ask."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..agent import Record

# A reader that falls further behind misses text. What is stored, it finds in the store.
BACKLOG = 1024

# A piece of text, or the `seq` to which the journal has grown.
Heard = Record | int


class Listener:
    def __init__(self) -> None:
        self._heard: deque[Heard] = deque(maxlen=BACKLOG)
        self._has_news = asyncio.Event()

    @property
    def has_more(self) -> bool:
        return bool(self._heard)

    def hear(self, news: Heard) -> None:
        self._heard.append(news)
        self._has_news.set()

    async def next(self, patience: float) -> Heard | None:
        """None if nothing is heard within `patience`."""
        if not self._heard:
            self._has_news.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._has_news.wait()
        return self._heard.popleft() if self._heard else None


class News:
    def __init__(self) -> None:
        self._listeners: dict[str, set[Listener]] = {}

    def publish(self, record: Record) -> None:
        for listener in self._listeners.get(record["run_id"], ()):
            listener.hear(record if record["event"] == "text" else record["seq"])

    @contextmanager
    def listen(self, run_id: str) -> Iterator[Listener]:
        listener, listeners = Listener(), self._listeners.setdefault(run_id, set())
        listeners.add(listener)
        try:
            yield listener
        finally:
            listeners.remove(listener)
            if not listeners:
                del self._listeners[run_id]
