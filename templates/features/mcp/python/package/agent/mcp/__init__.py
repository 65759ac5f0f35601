"""Tools from the MCP servers that the project's mcp.json lists."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from ..run import Run
from ..settings import Settings
from ..tools.spec import Tool
from .config import read_servers

__all__ = ["open_mcp_tools", "read_servers"]


@asynccontextmanager
async def open_mcp_tools(settings: Settings, run: Run) -> AsyncIterator[Sequence[Tool]]:
    """Start the servers for one run. None of them outlives it."""
    if not settings.mcp_config or not (servers := read_servers(settings)):
        yield []
        return
    # The SDK is slow to import, and an empty list should cost nothing.
    from .connections import connect_all

    async with connect_all(servers, settings.mcp_config.parent, run) as tools:
        yield tools
