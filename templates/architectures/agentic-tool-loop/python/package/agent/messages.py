"""What a model is sent and what it answers, in no protocol's terms.

All of it is immutable, so a request can be kept while its conversation goes on.
"""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from .text import Json, clip_bytes, random_id

# Mistral takes no other length for the id of a call.
WIRE_ID_CHARS = 9

Stop = Literal[
    "complete",
    "paused",  # The model goes on when its reply is sent back.
    "cut_off",  # The reply ran into its output allowance.
    "window_full",  # The reply ran into the end of the model's context window.
    "unusable",  # A refusal, or any other end that leaves nothing to act on.
]


@dataclass(frozen=True)
class Call:
    """A call as the model made it."""

    # Ours: unique among all runs, and the same after a resume.
    id: str
    # The server's.
    wire_id: str
    name: str
    arguments: Json
    # Why the call must not run. The model gets this as its result.
    fault: str | None = None

    @classmethod
    def new(cls, wire_id: str, name: str, arguments: object) -> Self:
        """Arguments that are no JSON object make a faulty call, and never go back."""
        name = name or "unnamed"
        if isinstance(arguments, dict):
            return cls(random_id(), wire_id, name, arguments)
        fault = "invalid arguments: they are not a JSON object"
        return cls(random_id(), wire_id, name, {}, fault)

    def with_own_ids(self, taken: Container[str]) -> "Call":
        """Servers leave their ids out, or repeat them."""
        own, wire_id = random_id(), self.wire_id
        if not wire_id or wire_id in taken:
            wire_id = own[:WIRE_ID_CHARS]
        return Call(own, wire_id, self.name, self.arguments, self.fault)


@dataclass(frozen=True)
class CallResult:
    """What the model is told about one of its calls."""

    wire_id: str
    text: str
    is_error: bool

    @classmethod
    def of(cls, call: Call, text: str, *, is_error: bool) -> Self:
        return cls(call.wire_id, text if text.strip() else "(empty)", is_error)

    def labelled(self) -> str:
        """For protocols that have no flag for a failed call."""
        return f"Error: {self.text}" if self.is_error else self.text


@dataclass(frozen=True, eq=False)
class Reply:
    text: str = ""
    calls: tuple[Call, ...] = ()
    stop: Stop = "complete"
    # The server's own word for `stop`, and for a refusal its reason.
    stop_reason: str = ""
    # The reply as it came, to go back with its thinking. None if that must not happen.
    raw: Any = None

    @classmethod
    def saying(cls, text: str) -> Self:
        return cls(text, stop_reason="end_turn")

    @classmethod
    def calling(cls, *calls: tuple[str, object]) -> Self:
        """Each call is a tool's name and its arguments."""
        made = tuple(Call.new("", name, arguments) for name, arguments in calls)
        return cls(calls=made, stop_reason="tool_use")

    @property
    def is_empty(self) -> bool:
        """There is nothing to act on, and nothing for the model to go on from."""
        goes_on = self.stop == "paused" and bool(self.raw)
        return not (self.calls or self.text.strip() or goes_on)

    @property
    def is_dead_end(self) -> bool:
        """The conversation cannot go on from this reply."""
        is_half_an_answer = self.stop == "cut_off" and not self.calls
        return self.stop == "unusable" or (is_half_an_answer and not self.is_empty)

    def to_json(self) -> Json:
        return {**vars(self), "calls": [dict(vars(call)) for call in self.calls]}

    @classmethod
    def from_json(cls, json: Json) -> Self:
        calls = tuple(Call(**call) for call in json["calls"])
        return cls(json["text"], calls, json["stop"], json["stop_reason"], json["raw"])


@dataclass(frozen=True, eq=False)
class UserMessage:
    """The results come before the texts, as every protocol demands."""

    results: tuple[CallResult, ...] = ()
    texts: tuple[str, ...] = ()


Message = UserMessage | Reply


@dataclass(frozen=True)
class Preamble:
    """All that comes before the messages. A model's thinking is bound to it."""

    # The protocol, as in "Messages".
    api: str = ""
    model: str = ""
    system: str = ""
    # Each has a `name`, a `description` and an `input_schema`.
    tools: list[Json] = field(default_factory=list)

    @classmethod
    def from_json(cls, json: Json) -> Self:
        return cls(json["api"], json["model"], json["system"], json["tools"])


@dataclass(frozen=True)
class Conversation:
    preamble: Preamble = field(default_factory=Preamble)
    messages: tuple[Message, ...] = ()
    # How many of the messages the model has answered. Those never change.
    answered: int = 0
    # The tokens of the request that held them, and of its reply.
    counted: int | None = None

    @property
    def unanswered(self) -> tuple[Message, ...]:
        return self.messages[self.answered :]

    def adding(self, message: Message) -> "Conversation":
        messages = (*self.messages, message)
        return Conversation(self.preamble, messages, self.answered, self.counted)

    def saying(self, text: str) -> "Conversation":
        """With `text` in the message that awaits an answer, or in one of its own."""
        if self.unanswered and isinstance(last := self.messages[-1], UserMessage):
            last = replace(last, texts=(*last.texts, text))
            return replace(self, messages=(*self.messages[:-1], last))
        return self.adding(UserMessage(texts=(text,)))

    def clipped(self, size: int) -> "Conversation":
        """With each result that the model has not seen cut to `size` bytes."""

        def cut(message: Message) -> Message:
            if isinstance(message, Reply):
                return message
            results = (
                replace(r, text=clip_bytes(r.text, size)) for r in message.results
            )
            return replace(message, results=tuple(results))

        seen = self.messages[: self.answered]
        return replace(self, messages=(*seen, *map(cut, self.unanswered)))

    def under(self, preamble: Preamble) -> "Conversation":
        """Under another model, prompt or list of tools. No thinking carries over."""
        messages = tuple(
            replace(message, raw=None) if isinstance(message, Reply) else message
            for message in self.messages
        )
        return Conversation(preamble, messages, self.answered)

    def to_json(self) -> Json:
        messages = [message_to_json(message) for message in self.messages]
        return {**vars(self), "preamble": vars(self.preamble), "messages": messages}

    @classmethod
    def from_json(cls, json: Json) -> Self:
        preamble = Preamble.from_json(json["preamble"])
        messages = tuple(map(_message_from_json, json["messages"]))
        return cls(preamble, messages, json["answered"], json["counted"])


def texts_in(*messages: Message) -> list[str]:
    return [text for it in messages if isinstance(it, UserMessage) for text in it.texts]


def results_in(*messages: Message) -> list[CallResult]:
    return [one for it in messages if isinstance(it, UserMessage) for one in it.results]


def calls_in(*messages: Message) -> list[Call]:
    return [call for it in messages if isinstance(it, Reply) for call in it.calls]


def message_to_json(message: Message) -> Json:
    if isinstance(message, Reply):
        return {"from": "assistant", **message.to_json()}
    results = [dict(vars(result)) for result in message.results]
    return {"from": "user", "results": results, "texts": list(message.texts)}


def _message_from_json(json: Json) -> Message:
    if json["from"] == "assistant":
        return Reply.from_json(json)
    results = tuple(CallResult(**result) for result in json["results"])
    return UserMessage(results, tuple(json["texts"]))
