"""The arithmetic of the ceiling: what a request can cost, and what it may ask for.

No tokenizer is needed, because no token is shorter than a byte.
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from ..constants import (
    CLOSING_MARGIN,
    CLOSING_OUTPUT_TOKENS,
    LEAST_OUTPUT_TOKENS,
    OPENING_MARGIN,
    PART_MARGIN,
    REPLAY_FACTOR,
    TURN_MARGIN,
)
from ..messages import Conversation, Message, Reply, UserMessage
from ..text import Json, json_bytes, to_json
from .prices import RATE_UNITS, Price
from .usage import Usage

# One more token of output.
OUTPUT = Usage(0, 1)
# The same, if a further turn must be able to read it back.
REPLAYED_OUTPUT = Usage(REPLAY_FACTOR, 1)


def input_bound(conversation: Conversation) -> int:
    """An upper bound on the input tokens of a request that holds `conversation`.

    It builds on what the server last counted, since bytes would miss hidden thinking.
    """
    if conversation.counted is not None:
        added = sum(map(_message_bound, conversation.unanswered))
        return conversation.counted + added + TURN_MARGIN
    preamble = conversation.preamble
    messages = sum(map(_message_bound, conversation.messages))
    return _preamble_bound(preamble.system, preamble.tools) + messages


def opening_bound(system: str, tools: Sequence[Json], text: str) -> int:
    """The same for the first request of a job, for planning ahead."""
    return _preamble_bound(system, tools) + _message_bound(UserMessage(texts=(text,)))


def _preamble_bound(system: str, tools: Sequence[Json]) -> int:
    return json_bytes(system) + _parts_bound(tools) + OPENING_MARGIN


def _message_bound(message: Message) -> int:
    if isinstance(message, Reply):
        calls = [(it.wire_id, it.name, to_json(it.arguments)) for it in message.calls]
        plain = json_bytes(message.text) + _parts_bound(calls)
        return max(plain, json_bytes(message.raw)) + PART_MARGIN
    results = [(result.wire_id, result.text) for result in message.results]
    return _parts_bound([*results, *message.texts])


def _parts_bound(parts: Sequence[object]) -> int:
    return sum(map(json_bytes, parts)) + PART_MARGIN * len(parts)


class Left(NamedTuple):
    """What is left of one limit, and the setting that would raise it."""

    amount: int
    setting: str


class Room(NamedTuple):
    """What a job may still spend: two meters, of which a request must pass both."""

    tokens: Left
    dollars: Left | None
    price: Price

    def steps(self, base: Usage, step: Usage) -> int:
        """How many times `step` fits beside `base`, or -1 if not even `base` does."""
        return min(
            self._steps_in_tokens(base, step), self._steps_in_dollars(base, step)
        )

    def tightest(self, base: Usage) -> str:
        """The setting of the limit that leaves least room beside `base`."""
        by_tokens = self._steps_in_tokens(base, OUTPUT)
        if self.dollars and self._steps_in_dollars(base, OUTPUT) < by_tokens:
            return self.dollars.setting
        return self.tokens.setting

    def _steps_in_tokens(self, base: Usage, step: Usage) -> int:
        return max(-1, (self.tokens.amount - base.total) // step.total)

    def _steps_in_dollars(self, base: Usage, step: Usage) -> int:
        if self.dollars is None:
            return sys.maxsize
        for_input, for_output = self.price.dearest(base.input_tokens)

        def cost(usage: Usage) -> int:
            return usage.input_tokens * for_input + usage.output_tokens * for_output

        spare = self.dollars.amount * RATE_UNITS - cost(base)
        if spare < 0:
            return -1
        return spare // cost(step) if cost(step) else sys.maxsize


class Allowance:
    """Output allowances under one limit on the length of a reply."""

    def __init__(self, max_output_tokens: int) -> None:
        self.full = max_output_tokens
        self.closing = min(max_output_tokens, CLOSING_OUTPUT_TOKENS)
        self._least = min(max_output_tokens, LEAST_OUTPUT_TOKENS)

    def last(self, room: Room, bound: int) -> int | None:
        """The allowance of a turn that may use all of the `room`."""
        return self._useful(room.steps(Usage(bound), OUTPUT))

    def can_close(self, room: Room, bound: int) -> bool:
        """Whether a last turn would have room for a reply of ordinary length."""
        return room.steps(Usage(bound, self.closing), OUTPUT) >= 0

    def working(self, room: Room, bound: int, *, held_back: bool) -> int | None:
        """The allowance of a turn that leaves room for another.

        With `held_back` the room is certain, however long the reply.
        """
        if held_back:
            return self._useful(room.steps(self.two_turns(bound), REPLAYED_OUTPUT))
        if self._useful(room.steps(self.two_turns(bound), OUTPUT)) is None:
            return None
        return self.last(room, bound)

    def least_budget(self, bound: int) -> Usage:
        """The least that buys one working turn and holds back a last one."""
        return self.two_turns(bound) + Usage(self._least * REPLAY_FACTOR, self._least)

    def two_turns(self, bound: int) -> Usage:
        """This request's input, and the whole of a last turn after it."""
        return Usage(2 * bound + CLOSING_MARGIN, self.closing)

    def _useful(self, tokens: int) -> int | None:
        return min(tokens, self.full) if tokens >= self._least else None
