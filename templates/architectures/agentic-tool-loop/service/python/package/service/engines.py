"""A run keeps its kind and its `offline`, so each such pair has an engine."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from typing import Self

from ..agent import Engine, Parts
from ..agent.store import Kind
from ..agent_cli.engines import MAIN_KIND, connect


class Engines:
    def __init__(self, for_new_runs: Engine, closing: AsyncExitStack) -> None:
        self.for_new_runs = for_new_runs
        # Further engines share the store and the services that the first one opened.
        self.parts = for_new_runs.runtime.parts
        self.store = for_new_runs.runtime.store
        self._connected = {(MAIN_KIND, self.parts.settings.offline): for_new_runs}
        self._connecting = asyncio.Lock()
        self._closing = closing

    @classmethod
    @asynccontextmanager
    async def open(cls, parts: Parts) -> AsyncIterator[Self]:
        # A missing key should stop the service now, not fail every run later.
        async with connect(MAIN_KIND, parts) as first, AsyncExitStack() as closing:
            yield cls(first, closing)

    async def of(self, kind: Kind, offline: bool) -> Engine:
        async with self._connecting:
            if (kind, offline) not in self._connected:
                parts = copy(self.parts)
                parts.settings = parts.settings.changed(offline=offline)
                engine = await self._closing.enter_async_context(connect(kind, parts))
                self._connected[kind, offline] = engine
        return self._connected[kind, offline]
