"""Measuring and cutting text. Sizes are UTF-8 bytes, as no token is less than one."""

import json
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

Json = dict[str, Any]

CUT = "\n[cut]"


def utf8(text: str) -> bytes:
    """Encode any text: file names and JSON escapes can hold lone surrogates."""
    return text.encode(errors="replace")


def to_json(value: object) -> bytes:
    compact = (",", ":")
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=compact)
    return utf8(text)


def from_json(raw: str | bytes) -> Any:
    """Parse JSON into a value that can be sent back, or raise ValueError."""
    try:
        # Python's parser lets NaN and lone surrogates in, which no server accepts.
        return json.loads(to_json(json.loads(raw)))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def list_problems(error: ValidationError) -> str:
    """Each field and what is wrong with it, without its value."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'the JSON'}: {problem['msg']}"
        for problem in error.errors()
    )


def clip(text: str, characters: int) -> str:
    """At most that many characters, the marker included."""
    if len(text) <= characters:
        return text
    if characters <= len(CUT):
        return text[:characters]
    return text[: characters - len(CUT)] + CUT


def clip_bytes(text: str, size: int) -> str:
    """At most `size` bytes, which must be more than the marker takes."""
    encoded = utf8(text)
    if len(encoded) <= size:
        return text
    return encoded[: size - len(CUT)].decode(errors="ignore") + CUT


def largest_fitting(least: int, most: int, fits: Callable[[int], bool]) -> int:
    """The largest size up to `most` that fits, or else `least`."""
    larger = range(least + 1, most + 1)
    return least + bisect_left(larger, True, key=lambda size: not fits(size))
