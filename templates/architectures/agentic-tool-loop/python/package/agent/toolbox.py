"""Runs tool calls: validation, the gate on writes, order, the cache and time-outs."""

import asyncio
import contextvars
import inspect
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from . import approval, events, prompts
from .arguments import call_key, mend
from .constants import TOOL_GRACE
from .messages import Call
from .outcome import Stopped
from .parts import Parts
from .run import HeldRun
from .text import clip, describe, utf8
from .tools.spec import Tool, ToolContext, ToolError, ToolOutput, within_call
from .workspace import Workspace

T = TypeVar("T")


class _Cell:
    """Lets equal calls that overlap share one execution."""

    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.output: ToolOutput | None = None


class Toolbox:
    """The tools that one job may call."""

    def __init__(self, parts: Parts, tools: Sequence[Tool], run: HeldRun) -> None:
        self._tools = tools
        # The rest is shared by all toolboxes of a run.
        self._parts = parts
        root = Path(run.terms.workspace) if run.terms.workspace else None
        self._workspace = Workspace(root, parts.settings, parts.unseen_files)
        self._cache: dict[str, _Cell] = defaultdict(_Cell)
        self._write_turn = asyncio.Lock()

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)

    def has(self, name: str) -> bool:
        return self._named(name) is not None

    def only(self, keep: Callable[[Tool], bool]) -> "Toolbox":
        """Fewer tools, with the same cache and the same turn for writes."""
        fewer = copy(self)
        fewer._tools = list(filter(keep, self._tools))
        return fewer

    async def call_all(self, calls: Sequence[Call], run: HeldRun) -> None:
        """Store a result for each call with none. Only reads run side by side."""
        unanswered = [it for it in calls if not run.journal.transcript.has_result(it)]
        for writes, group in groupby(unanswered, self._writes):
            batch = list(group)
            if writes or len(batch) == 1:
                for call in batch:
                    run.halt.check()
                    await self._call(call, run)
                continue
            run.halt.check()
            reads = (self._call(call, run) for call in batch)
            for failure in await asyncio.gather(*reads, return_exceptions=True):
                if failure:
                    raise failure

    def _named(self, name: str) -> Tool | None:
        return next((tool for tool in self._tools if tool.name == name), None)

    def _writes(self, call: Call) -> bool:
        tool = self._named(call.name)
        return tool is not None and tool.effect != "read" and not call.fault

    async def _call(self, call: Call, run: HeldRun) -> None:
        started, ok, cached = time.monotonic(), True, False
        try:
            output, cached = await self._dispatch(call, run)
        except Stopped:
            # The call has no result yet, and is met again when the run is carried on.
            raise
        except Exception as error:  # noqa: BLE001 - the model is told, and goes on
            output, ok = ToolOutput(describe(error)), False

        hide, limit = (
            self._parts.secrets.hide,
            self._parts.settings.tool_result_char_limit,
        )
        # Servers refuse lone surrogates, which the names of files can hold.
        text = utf8(clip(hide(output.text), limit)).decode()
        sources = (
            None if output.sources is None else [hide(str(it)) for it in output.sources]
        )
        output, ms = ToolOutput(text, sources), int((time.monotonic() - started) * 1000)
        result = events.tool_call(
            call.id, call.name, output, ok=ok, ms=ms, cached=cached
        )
        await run.journal.append(result)

    async def _dispatch(self, call: Call, run: HeldRun) -> tuple[ToolOutput, bool]:
        """The output, and whether it came from the cache."""
        if run.journal.transcript.has_started(call):
            raise ToolError(prompts.CALL_UNKNOWN)
        tool = self._named(call.name)
        if call.fault or tool is None:
            raise ToolError(
                call.fault or f"unknown tool: {call.name} is not one of yours"
            )
        arguments = mend(call.arguments, tool.schema)
        parsed, context = tool.arguments.parse(arguments), self._context(call, run)

        if self._writes(call):
            write = approval.Write(tool.name, arguments, context)
            async with self._write_turn:
                if await approval.gate(self._parts, write, run) == "dry-run":
                    return ToolOutput(prompts.CALL_DRY_RUN, sources=()), False
                try:
                    return await _execute(tool, parsed, context, run), False
                finally:
                    # Even a write that failed may have changed something.
                    self._cache.clear()
        if not tool.cacheable:
            return await _execute(tool, parsed, context, run), False
        cell = self._cache[call_key(tool.name, arguments)]
        async with cell.turn:
            cached = cell.output is not None
            cell.output = cell.output or await _execute(tool, parsed, context, run)
        return cell.output, cached

    def _context(self, call: Call, run: HeldRun) -> ToolContext:
        return ToolContext(
            self._workspace,
            self._parts.settings.tool_result_char_limit,
            run_id=run.id,
            task_id=run.journal.task_id,
            account=run.terms.account,
            call_id=call.id,
            settings=self._parts.settings,
            services=self._parts.services,
            secrets=self._parts.secrets,
        )


@asynccontextmanager
async def open_toolbox(
    parts: Parts, own: Sequence[Tool], run: HeldRun
) -> AsyncIterator[Toolbox]:
    """The `own` tools and those of every source, which stay open for this long."""
    run.halt.check()
    failure: Exception | None = None
    async with AsyncExitStack() as sources:
        try:
            tools = list(own)
            for source in parts.tool_sources:
                tools += await sources.enter_async_context(source.open(run))
            yield Toolbox(parts, tools, run)
        except Exception as error:  # noqa: BLE001 - raised below
            # Not through the sources, whose task groups would wrap it.
            failure = error
    if failure:
        raise failure


async def _execute(
    tool: Tool, arguments: object, context: ToolContext, run: HeldRun
) -> ToolOutput:
    """Give the call a task, so that a tool which is stuck takes nothing with it."""
    seconds = context.settings.tool_timeout_seconds
    is_async = inspect.iscoroutinefunction(tool.handler)
    async with run.halt.unless_aborted():
        task = asyncio.create_task(_invoke(tool, arguments, context, is_async=is_async))
        try:
            finished, _ = await asyncio.wait([task], timeout=seconds)
        finally:
            context.abandoned.set()
            if not task.done():
                await _give_up(task, can_interrupt=is_async)
    if not finished:
        raise ToolError(f"timed out after {seconds:g} s")
    if task.cancelled():
        raise ToolError("the tool cancelled itself")
    if isinstance(result := task.result(), Exception):
        raise result
    return result


async def _give_up(task: asyncio.Task[T], *, can_interrupt: bool) -> None:
    """Let a write that is under way finish, but do not wait for a stuck tool."""
    if can_interrupt:
        task.cancel()
    try:
        await asyncio.wait([task], timeout=TOOL_GRACE)
    finally:
        task.cancel()


async def _invoke(
    tool: Tool, arguments: object, context: ToolContext, *, is_async: bool
) -> ToolOutput | Exception:
    """Its error is returned, since nobody may be left to take it from the task."""
    output: object
    try:
        with within_call(context):
            if is_async:
                output = tool.handler(arguments, context)
            else:
                output = await in_thread(lambda: tool.handler(arguments, context))
            if inspect.isawaitable(output):
                output = await output
    except SystemExit as error:
        return ToolError(f"the tool tried to exit ({error.code})")
    except Exception as error:  # noqa: BLE001 - a tool is anyone's code
        return error
    if isinstance(output, str):
        return ToolOutput(output)
    if isinstance(output, ToolOutput) and isinstance(output.text, str):
        return output
    return ToolError("the tool returned neither text nor a ToolOutput")


async def in_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but stuck work fills no pool and delays no exit."""
    future: Future[T] = Future()
    variables = contextvars.copy_context()

    def settle() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(variables.run(work))
        except StopIteration:
            # An asyncio future cannot carry this one.
            future.set_exception(ToolError("StopIteration"))
        except BaseException as error:  # noqa: BLE001 - raised again by the caller
            future.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return await asyncio.wrap_future(future)
