"""A model that is a Python function, for offline runs and for tests."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ..ledger import Usage
from ..text import Json, to_json
from ..tools.spec import ToolCall
from .replies import CallReader
from .types import Model, Reply, Request, UserMessage

Respond = Callable[[Request], Reply | Awaitable[Reply]]

BYTES_PER_TOKEN = 4


def say(text: str) -> Reply:
    return Reply(text=text)


def call(tool: str, *arguments: Json) -> Reply:
    """A reply that calls `tool` once for each of `arguments`."""
    return Reply(calls=[ToolCall("", tool, each) for each in arguments])


class FunctionModel(Model):
    """Bills about as a real model would, unless the reply brings its own usage."""

    def __init__(self, respond: Respond) -> None:
        self._respond = respond

    def encode_user(self, message: UserMessage) -> list[Json]:
        return [{"results": [r.text for r in message.results], "text": message.text}]

    def body(self, request: Request) -> Json:
        return {
            "system": request.system,
            "tools": [[t.name, t.description, t.schema] for t in request.tools],
            "messages": self.encode(*request.messages),
        }

    async def complete(self, request: Request) -> Reply:
        reply = self._respond(request)
        if inspect.isawaitable(reply):
            reply = await reply
        reader = CallReader(request, cut_off=reply.stop == "cut-off")
        calls = [reader.read(c.id, c.name, c.arguments) for c in reply.calls]
        wire = {"text": reply.text, "calls": [[c.name, c.arguments] for c in calls]}
        usage = reply.usage or Usage(
            _tokens(self.body(request)), min(_tokens(wire), request.allowance)
        )
        return replace(reply, calls=calls, usage=usage, wire=wire)


def _tokens(value: Json) -> int:
    return len(to_json(value)) // BYTES_PER_TOKEN
