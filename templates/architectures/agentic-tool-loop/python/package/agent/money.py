"""Dollars, counted in whole billionths so that sums are exact."""

from typing import TypeAlias, overload

Usd: TypeAlias = int

PER_DOLLAR = 1_000_000_000


@overload
def from_dollars(dollars: float) -> Usd: ...
@overload
def from_dollars(dollars: None) -> None: ...
def from_dollars(dollars: float | None) -> Usd | None:
    return None if dollars is None else int(dollars * PER_DOLLAR + 0.5)


def to_dollars(usd: Usd | None) -> float | None:
    """As JSON and outcomes have it."""
    return None if usd is None else usd / PER_DOLLAR


def show_usd(usd: Usd) -> str:
    """Four decimals, rounded up so that a cost never reads as less than it is."""
    dollars, steps = divmod(divide_up(usd, PER_DOLLAR // 10_000), 10_000)
    return f"${dollars}.{steps:04}"


def divide_up(number: int, divisor: int) -> int:
    return -(-number // divisor)
