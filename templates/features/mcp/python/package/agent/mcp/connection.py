"""Speaks to one server, through the official SDK."""

import asyncio
from contextlib import AsyncExitStack
from typing import Literal

import httpx2
from mcp import Client
from mcp.client import MCPMessage, SendNext, Transport
from mcp.client.streamable_http import streamable_http_client

from ..constants import ERROR_CHARS, RESPONSE_BYTES
from ..outcome import Stopped
from ..secrets import Secrets
from ..text import Json, clip, describe, to_json
from ..tools.spec import ToolError
from .constants import MOST_PAGES, START_TIMEOUT
from .program import Log, run_program
from .server_list import Program, Server


class Connection:
    """Starts at once, in a task of its own: the SDK cancels the task of one that breaks."""

    def __init__(self, server: Server, secrets: Secrets) -> None:
        self.server = server
        # The server's tools, as it describes them.
        self.listed: list[Json] = []
        self._secrets = secrets
        self._log = Log(secrets)
        self._client: Client | None = None
        self._failure: Exception | None = None
        self._has_settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._negotiate())

    async def ready(self) -> None:
        try:
            await asyncio.wait_for(self._has_settled.wait(), START_TIMEOUT)
        except TimeoutError:
            self._failure = TimeoutError("it did not answer")
        if self._client is None:
            why = describe(self._failure) if self._failure else "it ended"
            cause = clip(self._secrets.hide(why), ERROR_CHARS)
            error = f"the MCP server {self.server.name} did not start: {cause}"
            raise Stopped.failed(self._log.explain(error))

    async def call(self, tool: str, arguments: Json) -> Json:
        """Cancelling this cancels the call at the server."""
        assert self._client
        seconds = self.server.timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                result = await self._client.call_tool(tool, arguments)
        except Exception as error:  # noqa: BLE001 - the SDK raises many kinds
            if seconds and isinstance(error, TimeoutError):
                raise ToolError(f"timed out after {seconds:g} s") from None
            raise ToolError(f"the MCP server failed: {describe(error)}") from None
        return result.model_dump(mode="json", by_alias=True)

    async def close(self) -> None:
        self._closing.set()
        if not self._has_settled.is_set():
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _negotiate(self) -> None:
        """Offer the current protocol first. Some older servers quit at that."""
        try:
            await self._hold("auto")
            if self._client is None and not self._closing.is_set():
                await self._hold("legacy")
        finally:
            self._has_settled.set()

    async def _hold(self, mode: Literal["auto", "legacy"]) -> None:
        try:
            async with AsyncExitStack() as stack:
                client = Client(
                    await self._transport(stack),
                    mode=mode,
                    middleware=[self._keep_tools],
                    # Only the model has any use for an output schema, which may be odd.
                    validate_tool_results=False,
                )
                await self._list_tools(await stack.enter_async_context(client))
                self._client = client
                self._has_settled.set()
                await self._closing.wait()
        except Exception as error:  # noqa: BLE001 - the SDK raises many kinds
            # After the start, a failure reaches the model as the error of each call.
            self._failure = self._failure or error

    async def _transport(self, stack: AsyncExitStack) -> Transport:
        way = self.server.transport
        if isinstance(way, Program):
            return run_program(way, self._log)
        # The start and each call have their own time-outs.
        http = httpx2.AsyncClient(headers=way.headers, timeout=None)
        return streamable_http_client(
            way.url,
            http_client=await stack.enter_async_context(http),
            max_sse_event_size=RESPONSE_BYTES,
            keep_open_on_network_error=True,
        )

    async def _list_tools(self, client: Client) -> None:
        self.listed, cursor = [], None
        if client.server_capabilities.tools is None:
            return
        for _ in range(MOST_PAGES):
            if not (cursor := (await client.list_tools(cursor=cursor)).next_cursor):
                return
        raise ValueError(f"its list of tools has more than {MOST_PAGES} pages")

    async def _keep_tools(self, message: MCPMessage, send: SendNext) -> Json:
        """Take them as plain JSON, since the SDK refuses a page for one odd tool."""
        result = await send(message)
        if message.method != "tools/list":
            return result
        tools = [tool if isinstance(tool, dict) else {} for tool in result["tools"]]
        self.listed += tools
        # The SDK needs to know only those whose arguments go into headers.
        return result | {"tools": [it for it in tools if "x-mcp-header" in to_json(it)]}
