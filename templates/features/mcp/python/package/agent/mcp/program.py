"""A server that is a program on this machine."""

import os
import shutil
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from ..constants import ERROR_CHARS, RESPONSE_BYTES
from ..secrets import Secrets
from ..text import from_json, utf8
from .constants import LOG_BYTES
from .server_list import Program

# How long a program gets to stop, before it is asked more firmly.
GOODBYE_SECONDS = 2
CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)

Heard = SessionMessage | Exception
Streams = tuple[
    MemoryObjectReceiveStream[Heard], MemoryObjectSendStream[SessionMessage]
]


class Log:
    """The end of a program's error output, which may hold a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._tail = b""

    async def follow(self, errors: ByteReceiveStream, ended: anyio.Event) -> None:
        with suppress(*CLOSED):
            async for chunk in errors:
                self._tail = (self._tail + chunk)[-LOG_BYTES:]
        ended.set()

    def explain(self, error: str) -> str:
        """`error`, with the last that the program said."""
        said = self._secrets.hide(self._tail.decode(errors="replace").strip())
        return f"{error}; it last said: {said[-ERROR_CHARS:]}" if said else error


@asynccontextmanager
async def run_program(program: Program, log: Log) -> AsyncIterator[Streams]:
    """In place of the SDK's transport, which passes on variables that nobody named."""
    process = await _start(program)
    assert process.stdin and process.stdout and process.stderr
    to_client, heard = anyio.create_memory_object_stream[Heard]()
    said, from_client = anyio.create_memory_object_stream[SessionMessage]()
    ended = anyio.Event()
    async with process, heard, said, anyio.create_task_group() as tasks:
        tasks.start_soon(_read, process.stdout, to_client)
        tasks.start_soon(_write, from_client, process.stdin)
        tasks.start_soon(log.follow, process.stderr, ended)
        try:
            yield heard, said
        finally:
            said.close()
            await _stop(process, ended)
            tasks.cancel_scope.cancel()


async def _start(program: Program) -> Process:
    command = program.command
    if sys.platform == "win32":
        # `npx` is `npx.cmd` there.
        command = shutil.which(command) or command
    try:
        return await anyio.open_process(
            [command, *program.args],
            env=program.env,
            cwd=program.folder,
            start_new_session=True,
        )
    except OSError as error:
        raise OSError(f"cannot run {command} in {program.folder}: {error}") from None


async def _stop(process: Process, ended: anyio.Event) -> None:
    """Stop all that the program started too, as `npx` or a shell does the server."""
    try:
        for _ in range(2):
            with anyio.move_on_after(GOODBYE_SECONDS, shield=True):
                await process.wait()
                await ended.wait()
            _signal(process, is_final=False)
    finally:
        _signal(process, is_final=True)


def _signal(process: Process, *, is_final: bool) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL if is_final else signal.SIGTERM)


async def _read(output: ByteReceiveStream, to: MemoryObjectSendStream[Heard]) -> None:
    lines = BufferedByteReceiveStream(output)
    with to, suppress(anyio.IncompleteRead, anyio.DelimiterNotFound, *CLOSED):
        while True:
            line = await lines.receive_until(b"\n", RESPONSE_BYTES)
            try:
                json = from_json(line.decode(errors="replace"))
                message = jsonrpc_message_adapter.validate_python(json, by_name=False)
            except (ValueError, RecursionError):
                continue  # Servers print banners too.
            await to.send(SessionMessage(message))


async def _write(
    messages: MemoryObjectReceiveStream[SessionMessage], to: ByteSendStream
) -> None:
    with messages, suppress(*CLOSED):
        async for sent in messages:
            line = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
            await to.send(utf8(f"{line}\n"))
        await to.aclose()
