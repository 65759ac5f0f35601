"""Tools from the MCP servers in mcp.json, which start with a run and stop with it."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from .. import events
from ..constants import ERROR_CHARS
from ..environment import SettingsError
from ..parts import Parts, ToolSource
from ..run import HeldRun
from ..text import clip
from ..tools.spec import Tool
from .names import may_offer
from .server_list import Server, ServerList, read_list


def plug_in(parts: Parts) -> None:
    listed = read_list(parts.settings.environment)
    for secret in listed.secrets:
        parts.secrets.add(secret)
    if listed.servers:
        parts.tool_sources.append(_Servers(listed, parts))


@dataclass(repr=False)
class _Servers(ToolSource):
    listed: ServerList
    parts: Parts

    def check(self) -> None:
        if self.listed.fault:
            raise SettingsError(self.listed.fault)

    def may_offer(self, name: str) -> bool:
        return any(may_offer(server, name) for server in self.listed.servers)

    @asynccontextmanager
    async def open(self, run: HeldRun) -> AsyncIterator[Sequence[Tool]]:
        """If one server fails to start, none is left running."""
        # The SDK is slow to import, and a project with no servers does without it.
        from .connection import Connection
        from .tool import offered_by

        connections = [Connection(it, self.parts.secrets) for it in self.listed.servers]
        try:
            async with run.halt.unless_stopped():
                for connection in connections:
                    await connection.ready()
            taken = {tool.name for tool in self.parts.tools}
            tools: list[Tool] = []
            for connection in connections:
                warn = partial(self._warn, run, connection.server)
                tools += offered_by(connection, taken, warn)
            yield tools
        finally:
            await asyncio.gather(*(connection.close() for connection in connections))

    def _warn(self, run: HeldRun, server: Server, problem: str) -> None:
        text = self.parts.secrets.hide(f"the MCP server {server.name}: {problem}")
        run.journal.announce(events.warning(clip(text, ERROR_CHARS)))
