"""A model that does as a test says, for testing prompts and tools with no key."""

from collections.abc import Callable, Iterable

from ..budget.usage import Usage
from ..messages import Reply, message_to_json
from ..text import json_bytes
from .types import ModelError, OnText, Request, Response

# Usual for prose.
BYTES_PER_TOKEN = 4


class Scripted:
    """Takes pairs of a role and a reply, or a function that answers each request.

    Each role gets its replies in the order listed, and one request more fails.
    """

    def __init__(
        self, script: Iterable[tuple[str, Reply]] | Callable[[Request], Reply]
    ) -> None:
        # All that the model was asked so far.
        self.requests: list[Request] = []
        self._answer = script if callable(script) else self._next_reply
        self._replies = [] if callable(script) else list(script)

    async def send(self, request: Request, on_text: OnText) -> Response:
        self.requests.append(request)
        return deliver(self._answer(request), request, on_text)

    def _next_reply(self, request: Request) -> Reply:
        for position, (role, reply) in enumerate(self._replies):
            if role == request.role:
                del self._replies[position]
                return reply
        error = f"the script has no further reply for {request.role}"
        raise ModelError.free(error, "never")


def deliver(reply: Reply, request: Request, on_text: OnText) -> Response:
    """Stream `reply`, and bill it by its size."""
    for line in reply.text.splitlines(keepends=True):
        on_text(line)
    conversation = request.conversation
    if conversation.counted is None:
        read = _tokens(conversation.to_json())
    else:
        added = [message_to_json(message) for message in conversation.unanswered]
        read = conversation.counted + _tokens(added)
    return Response(
        reply, Usage(read, min(request.allowance, _tokens(reply.to_json())))
    )


def _tokens(value: object) -> int:
    return json_bytes(value) // BYTES_PER_TOKEN
