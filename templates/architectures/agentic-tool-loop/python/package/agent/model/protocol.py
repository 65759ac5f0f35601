"""What each protocol provides, and the helpers that they share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from ..budget.usage import Usage
from ..constants import LARGEST_COUNT
from ..messages import Message
from ..text import Json, from_json, to_json
from .dialect import Dialect
from .types import Request, Response

T = TypeVar("T")

# A whole surrogate pair, or else a half, or else any other escape.
ESCAPE = r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\."


class Protocol(ABC):
    path: str
    headers: tuple[tuple[str, str], ...] = ()

    @abstractmethod
    def encode(
        self, request: Request, effort: str | None, dialect: Dialect
    ) -> Json: ...

    @abstractmethod
    def gather(self, body: Json, event: Json) -> str | None:
        """Add one event of a stream to `body`, which grows into that of a whole reply.

        Gives the event's piece of the text, which may be empty, or None for the last.
        """

    def is_whole(self, body: Json) -> bool:
        """Whether a stream that ended with no last event still holds a whole reply."""
        return False

    @abstractmethod
    def decode(self, body: Json, allowance: int) -> Response | None:
        """None if `body` is no reply."""


def once_per_message(encode: Callable[[Message], T]) -> Callable[[Message], T]:
    """Each request repeats the history, which would be most of a long run's work."""
    encoded: WeakKeyDictionary[Message, T] = WeakKeyDictionary()

    def remembered(message: Message) -> T:
        if (known := encoded.get(message)) is None:
            known = encoded[message] = encode(message)
        return known

    return remembered


def at(value: object, *path: str | int) -> Any:
    """What lies at `path`, or None where a server sent something else."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif (
            isinstance(value, list) and isinstance(step, int) and 0 <= step < len(value)
        ):
            value = value[step]
        else:
            return None
    return value


def str_of(value: object) -> str:
    """A field that a server left out, or set to something else, reads as empty."""
    return value if isinstance(value, str) else ""


def items_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def fields_of(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def list_in(place: Json, name: str) -> list[Any]:
    """The list in a field, which is made one if it is not."""
    place[name] = items = items_of(place.get(name))
    return items


def append(place: Json, name: str, piece: str) -> None:
    # Taken out first, so that Python can extend the text without copying it.
    text = str_of(place.pop(name, None))
    text += piece
    place[name] = text


def count_of(value: object) -> int | None:
    return min(value, LARGEST_COUNT) if type(value) is int and value >= 0 else None


def optional_count(value: object) -> int | None:
    """The same for a count that may be left out."""
    return 0 if value is None else count_of(value)


def openai_usage(usage: object, input_name: str, output_name: str) -> Usage | None:
    """Usage as OpenAI's protocols report it, under their names for input and output."""
    details = at(usage, f"{input_name}_details")
    match (
        count_of(at(usage, input_name)),
        count_of(at(usage, output_name)),
        optional_count(at(usage, "total_tokens")),
        optional_count(at(details, "cached_tokens")),
        optional_count(at(details, "cache_write_tokens")),
    ):
        case int(read), int(written), int(total), int(cache_read), int(cache_write):
            cache_write = min(cache_write, read)
            # Gemini and xAI count reasoning in the total alone.
            written = max(written, total - read)
            return Usage(
                read, written, min(cache_read, read - cache_write), cache_write
            )
    return None


def parse_json(text: str) -> Any:
    """Read JSON, and mend the halves of surrogate pairs. None if it is no JSON."""
    with suppress(ValueError):
        return from_json(text)
    with suppress(ValueError):
        return from_json(re.sub(ESCAPE, lambda it: "\ufffd" if it[1] else it[0], text))
    return None


def parse_arguments(arguments: object) -> object:
    """A call's arguments, which OpenAI's protocols send as text. None if broken."""
    if not isinstance(arguments, str):
        return arguments
    return parse_json(arguments) if arguments.strip() else {}


def restore_arguments(written: object, arguments: Json) -> str:
    """`arguments` as text, in the model's own spelling where that means the same."""
    with suppress(ValueError):
        if isinstance(written, str) and from_json(written) == arguments:
            return written
    return to_json(arguments)
