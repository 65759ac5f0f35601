"""What requests use, and how much they may."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from ..money import Usd, from_dollars, to_dollars
from ..text import Json


@dataclass(frozen=True)
class Usage:
    # All input, the cached included.
    input_tokens: int = 0
    # Reasoning included.
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
        )


class Budget(NamedTuple):
    """The most that a run, or one of its jobs, may spend."""

    tokens: int
    # The setting that would raise `tokens`.
    setting: str
    usd: Usd | None

    def less(self, tokens: int, usd: Usd) -> "Budget":
        usd_left = None if self.usd is None else max(0, self.usd - usd)
        return Budget(max(0, self.tokens - tokens), self.setting, usd_left)

    def to_json(self) -> Json:
        return {**self._asdict(), "usd": to_dollars(self.usd)}

    @classmethod
    def from_json(cls, json: Json) -> Self:
        return cls(json["tokens"], json["setting"], from_dollars(json["usd"]))
