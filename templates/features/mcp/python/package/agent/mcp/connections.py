"""Starts and stops servers, through the official SDK."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client import stdio
from mcp.client.streamable_http import streamable_http_client

from ..run import Run
from ..tools.spec import Tool
from ..trace import describe
from .config import Server
from .tools import list_tools

# Long enough for `npx` or `uvx` to fetch a server.
START_SECONDS = 60

if os.name == "posix":
    # The SDK has no option for this, and would pass on USER, SHELL and more.
    stdio.DEFAULT_INHERITED_ENV_VARS[:] = ["HOME", "PATH"]


class StartError(Exception):
    """A server that did not come up. The message names it."""


@asynccontextmanager
async def connect_all(
    servers: Mapping[str, Server], folder: Path, run: Run
) -> AsyncIterator[list[Tool]]:
    connections = [_Connection(name, servers[name], folder) for name in servers]
    try:
        ready = asyncio.gather(*(connection.tools for connection in connections))
        listed = await run.unless_cancelled(lambda: ready)
        tools = [tool for of_one_server in listed for tool in of_one_server]
        names = [tool.name for tool in tools]
        if twice := {name for name in names if names.count(name) > 1}:
            raise StartError(f"two MCP tools have the name {min(twice)}")
        yield tools
    finally:
        await asyncio.gather(*(connection.close() for connection in connections))


class _Connection:
    """Lives in a task of its own, as the SDK cancels the task of one that breaks."""

    def __init__(self, name: str, server: Server, folder: Path) -> None:
        self.tools: asyncio.Future[list[Tool]] = asyncio.Future()
        self._is_up = False
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._hold(name, server, folder))

    async def close(self) -> None:
        self._closing.set()
        if not self._is_up:
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _hold(self, name: str, server: Server, folder: Path) -> None:
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(START_SECONDS):
                    client = await _connect(server, folder, stack)
                    tools = await list_tools(name, server, client)
                self._is_up = True
                if not self.tools.done():
                    self.tools.set_result(tools)
                await self._closing.wait()
        except Exception as error:  # noqa: BLE001 - the SDK raises many kinds
            # A later failure reaches the model, as the error of each call.
            if not self.tools.done():
                problem = f"the MCP server {name} did not start: {describe(error)}"
                self.tools.set_exception(StartError(problem))


async def _connect(server: Server, folder: Path, stack: AsyncExitStack) -> Client:
    if server.command:
        process = StdioServerParameters(
            command=server.command, args=server.args, env=server.env, cwd=folder
        )
        return await stack.enter_async_context(Client(process))
    # The toolbox times each call.
    http = httpx2.AsyncClient(headers=server.headers, timeout=None)
    await stack.enter_async_context(http)
    transport = streamable_http_client(
        server.url, http_client=http, keep_open_on_network_error=True
    )
    return await stack.enter_async_context(Client(transport))
