"""Runs a model's tool calls: validated, gated, timed, cut to size and traced."""

import asyncio
import inspect
import json
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import groupby

from pydantic import ValidationError

from .sandbox import Policy
from .settings import Settings
from .text import Json, clip, list_problems, utf8
from .tools.spec import Tool, ToolCall, ToolContext, ToolError, ToolOutput, ToolResult
from .trace import Trace, describe
from .workspace import Workspace


class Toolbox:
    """One per run, so that its jobs share cached results and take turns to write."""

    def __init__(self, settings: Settings, policy: Policy) -> None:
        self._settings = settings
        self._policy = policy
        self._workspace = Workspace(settings.workspace)
        self._cache: dict[str, ToolOutput] = {}
        self._writing = asyncio.Lock()

    async def run(
        self, calls: Sequence[ToolCall], tools: Sequence[Tool], trace: Trace
    ) -> list[ToolResult]:
        """One result per call, in order. Only neighbouring reads run side by side."""
        by_name = {tool.name: tool for tool in tools}
        writers = {tool.name for tool in tools if tool.effect == "write"}
        results = []
        for writes, batch in groupby(calls, lambda call: call.name in writers):
            if writes:
                results += [await self._answer(c, by_name, trace) for c in batch]
                continue
            async with asyncio.TaskGroup() as group:
                reads = [
                    group.create_task(self._answer(c, by_name, trace)) for c in batch
                ]
            results += [read.result() for read in reads]
        return results

    async def _answer(
        self, call: ToolCall, tools: dict[str, Tool], trace: Trace
    ) -> ToolResult:
        started = time.monotonic()
        cached = False
        try:
            tool, arguments = _validate(call, tools)
            if tool.effect == "write":
                output = await self._write(tool, arguments, call.arguments, trace)
            else:
                output, cached = await self._read(tool, arguments, call.arguments)
            result = ToolResult(call.id, output.text, sources=output.sources)
        except Exception as error:  # noqa: BLE001 - every call gets a result
            result = ToolResult(call.id, f"Error: {describe(error)}", is_error=True)
        trace.emit(
            "tool_call",
            tool=call.name,
            ok=not result.is_error,
            ms=round((time.monotonic() - started) * 1000),
            cached=cached,
        )
        # Providers answer 400 to empty content and to lone surrogates.
        text = result.text if result.text.strip() else "(no output)"
        text = clip(text, self._settings.tool_result_char_limit)
        return replace(result, text=utf8(text).decode())

    async def _read(
        self, tool: Tool, arguments: object, raw: Json
    ) -> tuple[ToolOutput, bool]:
        """The output, and whether it came from the cache."""
        # A write replaces the dict, so a read that overlaps it fills the old one.
        cache = self._cache
        key = json.dumps([tool.name, raw], sort_keys=True)
        if key in cache:
            return cache[key], True
        output = await self._invoke(tool, arguments)
        if tool.cacheable:
            cache[key] = output
        return output, False

    async def _write(
        self, tool: Tool, arguments: object, raw: Json, trace: Trace
    ) -> ToolOutput:
        async with self._writing:
            decision = await self._policy(tool.name, raw, self._settings.sandbox_mode)
            trace.emit("sandbox", tool=tool.name, decision=decision)
            if decision == "dry-run":
                return ToolOutput(f"dry-run: {tool.name} was not run", sources=())
            if decision != "allow":
                raise ToolError(f"the sandbox denied this call of {tool.name}")
            try:
                return await self._invoke(tool, arguments)
            finally:
                self._cache = {}

    async def _invoke(self, tool: Tool, arguments: object) -> ToolOutput:
        context = ToolContext(self._workspace, self._settings.tool_result_char_limit)
        seconds = self._settings.tool_timeout_seconds
        output: object
        try:
            async with asyncio.timeout(seconds) as deadline:
                if inspect.iscoroutinefunction(tool.handler):
                    output = tool.handler(arguments, context)
                else:
                    output = await _in_thread(lambda: tool.handler(arguments, context))
                if inspect.isawaitable(output):
                    output = await output
        except TimeoutError:
            if not deadline.expired():
                raise
            raise ToolError(f"{tool.name} timed out after {seconds:g} s") from None
        except SystemExit as error:
            raise ToolError(f"{tool.name} tried to exit ({error.code})") from None
        finally:
            context.abandoned.set()
        if isinstance(output, str):
            return ToolOutput(output)
        if isinstance(output, ToolOutput):
            return output
        raise ToolError(f"{tool.name} returned neither text nor a ToolOutput")


def _validate(call: ToolCall, tools: dict[str, Tool]) -> tuple[Tool, object]:
    if call.problem:
        raise ToolError(call.problem)
    if (tool := tools.get(call.name)) is None:
        raise ToolError(f"unknown tool {call.name}; you have: {', '.join(tools)}")
    try:
        return tool, tool.arguments.parse(call.arguments)
    except ValidationError as error:
        raise ToolError(f"invalid arguments: {list_problems(error)}") from None


async def _in_thread(work: Callable[[], object]) -> object:
    """Like `asyncio.to_thread`, but stuck work fills no pool and delays no exit."""
    future: Future[object] = Future()

    def settle() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(work())
        except StopIteration:
            # An asyncio future cannot carry this one.
            future.set_exception(ToolError("StopIteration"))
        except BaseException as error:  # noqa: BLE001 - raised again by the caller
            future.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return await asyncio.wrap_future(future)
