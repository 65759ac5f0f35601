"""Measuring text, and making it fit to pass on. Sizes are UTF-8 bytes."""

import json
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import pydantic_core

Json = dict[str, Any]

MARKER = " [cut]"


def utf8(text: str) -> bytes:
    """Encode any text: file names and arguments can hold lone surrogates."""
    return text.encode(errors="replace")


def json_utf8(value: object) -> bytes:
    """`value` as compact JSON."""
    try:
        return pydantic_core.to_json(value, inf_nan_mode="null")
    except pydantic_core.PydanticSerializationError:
        # The slower writer also takes lone surrogates.
        compact = (",", ":")
        text = json.dumps(value, ensure_ascii=False, separators=compact, default=vars)
        return utf8(text)


def to_json(value: object) -> str:
    return json_utf8(value).decode()


def json_bytes(value: object) -> int:
    """The size of `value` as compact JSON."""
    return len(json_utf8(value))


def from_json(text: str) -> Any:
    """Read JSON that any server would take back, or raise ValueError."""
    return pydantic_core.from_json(utf8(text), allow_inf_nan=False)


def describe(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return describe(error.exceptions[0])
    return str(error) or type(error).__name__


def list_problems(error: pydantic_core.ValidationError) -> str:
    """Each field and what is wrong with it, without its value."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'the JSON'}: {problem['msg']}"
        for problem in error.errors()
    )


def clip(text: str, limit: int) -> str:
    """At most `limit` characters of `text`, the marker of a cut included."""
    if len(text) <= limit:
        return text
    marker = "" if limit < len(MARKER) else MARKER
    return text[: limit - len(marker)] + marker


def clip_bytes(text: str, limit: int) -> str:
    """At most `limit` bytes of `text`, but never too few to show the cut."""
    characters = len(utf8(text)[:limit].decode(errors="ignore"))
    return clip(text, max(characters, len(MARKER)))


def clip_evenly(texts: Sequence[str], fits: Callable[[list[str]], bool]) -> list[str]:
    """Cut the longest of `texts` to one size: the largest that fits, or the least."""

    def cut(limit: int) -> list[str]:
        return [clip_bytes(text, limit) for text in texts]

    longest = max((len(utf8(text)) for text in texts), default=0)
    return cut(largest_fitting(longest, lambda limit: fits(cut(limit))))


def largest_fitting(most: int, fits: Callable[[int], bool]) -> int:
    """The largest size up to `most` that `fits` accepts, or 0."""
    if fits(most):
        return most
    fitting, too_large = 0, most
    while too_large - fitting > 1:
        middle = (fitting + too_large) // 2
        if fits(middle):
            fitting = middle
        else:
            too_large = middle
    return fitting


def random_id() -> str:
    """Sixteen random hexadecimal digits."""
    return os.urandom(8).hex()


def timestamp(millis: int) -> str:
    seconds, rest = divmod(millis, 1000)
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{rest:03}Z", time.gmtime(seconds))
