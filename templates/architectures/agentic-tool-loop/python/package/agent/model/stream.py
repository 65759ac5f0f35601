"""Reads a response, as server-sent events or whole, up to a limit on its size."""

import asyncio
from collections.abc import AsyncIterable
from contextlib import suppress

from ..constants import RESPONSE_BYTES
from ..text import Json
from .failure import CONNECTION_ERRORS, check_for_error, unreadable
from .protocol import Protocol, parse_json
from .types import ModelError, OnText

# A connection can serve the next request only if this one was read to its very end.
END_WAIT = 0.05


class Body:
    def __init__(self, chunks: AsyncIterable[bytes], content_type: str) -> None:
        self._chunks = aiter(chunks)
        self._is_stream = content_type.startswith("text/event-stream")
        self._size = 0

    async def text(self) -> str:
        whole = bytearray()
        while (chunk := await self._read()) is not None:
            whole += chunk
        return whole.decode(errors="replace")

    async def json(self, protocol: Protocol, on_text: OnText) -> Json:
        """The reply's JSON, whether or not the server streamed it."""
        if not self._is_stream:
            return _checked_object(await self.text())
        body = await self._gather(protocol, on_text)
        check_for_error(body)
        return body

    async def _gather(self, protocol: Protocol, on_text: OnText) -> Json:
        body: Json = {}
        events, is_open = _Events(), True
        while is_open:
            chunk = await self._read()
            is_open = chunk is not None
            for data in events.take(b"\n\n" if chunk is None else chunk):
                is_done = data == "[DONE]"
                piece = (
                    None if is_done else protocol.gather(body, _checked_object(data))
                )
                if piece is None:
                    await self._read_to_end()
                    return body
                if piece:
                    on_text(piece)
        if not protocol.is_whole(body):
            raise unreadable("stopped before its end")
        # The final figures may have been yet to come.
        return {**body, "usage": None}

    async def _read(self) -> bytes | None:
        """None at the end of the response."""
        chunk = await anext(self._chunks, None)
        self._size += len(chunk or b"")
        if self._size > RESPONSE_BYTES:
            limit = f"{RESPONSE_BYTES >> 20} MiB"
            raise ModelError(
                f"the model server's reply is larger than {limit}", "never"
            )
        return chunk

    async def _read_to_end(self) -> None:
        with suppress(*CONNECTION_ERRORS):
            async with asyncio.timeout(END_WAIT):
                await anext(self._chunks, None)


def _checked_object(text: str) -> Json:
    if not isinstance(json := parse_json(text), dict):
        raise unreadable()
    check_for_error(json)
    return json


class _Events:
    """Splits bytes into the `data` of their events."""

    def __init__(self) -> None:
        self._unread = bytearray()
        self._data: list[str] = []

    def take(self, chunk: bytes) -> list[str]:
        ended, line_end, begun = chunk.rpartition(b"\n")
        if not line_end:
            self._unread += chunk
            return []
        lines = (self._unread + ended).decode(errors="replace").split("\n")
        self._unread = bytearray(begun)
        events = []
        for line in lines:
            if line.startswith("data:"):
                self._data.append(line.removeprefix("data:").strip())
            elif line in ("", "\r"):
                events.append("".join(self._data))
                self._data.clear()
        return list(filter(None, events))
