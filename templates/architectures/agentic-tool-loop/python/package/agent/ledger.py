"""Reserves tokens before a request and settles them after it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )


class OverBudgetError(Exception):
    """More was asked of a ledger than it has left."""


class Ledger:
    """A token budget. A share of a ledger is a ledger.

    No method awaits, so each is atomic among the tasks of one event loop.
    `observer` is told the most that may have been spent, whenever that changes.
    """

    def __init__(
        self, budget: int, observer: Callable[[int], None] | None = None
    ) -> None:
        self.budget = budget
        self.usage = Usage()
        self._observer = observer
        self._reserved = 0
        self._shares: list[Ledger] = []
        self._lineage = [self]  # from this ledger up to the run's
        self._overrun: str | None = None

    @property
    def overrun(self) -> str | None:
        """Why no ledger of this run reserves any more, if that is so."""
        return self._lineage[-1]._overrun

    @property
    def available(self) -> int:
        if self.overrun:
            return 0
        lent = sum(share.budget - share.usage.total for share in self._shares)
        return self.budget - self.usage.total - self._reserved - lent

    def reserve(self, worst_case: Usage) -> None:
        self._require(worst_case.total)
        self._reserved += worst_case.total
        self._notify()

    def settle(self, worst_case: Usage, billed: Usage) -> None:
        """Replace a reservation with what was billed, even if that is more."""
        self._reserved -= worst_case.total
        for ledger in self._lineage:
            ledger.usage += billed
        if billed.total > worst_case.total:
            self.halt(
                f"the server billed {billed.total} tokens, "
                f"more than the {worst_case.total} that were reserved"
            )
        self._notify()

    def halt(self, reason: str) -> None:
        """End all spending in the run: its server does not keep to the caps."""
        self._lineage[-1]._overrun = self.overrun or reason

    @contextmanager
    def share(self, tokens: int) -> Iterator["Ledger"]:
        """Carve out a budget. What it has not spent comes back at the end."""
        self._require(tokens)
        share = Ledger(tokens)
        share._lineage += self._lineage
        self._shares.append(share)
        try:
            yield share
        finally:
            self._shares.remove(share)

    def _require(self, tokens: int) -> None:
        if tokens > self.available:
            raise OverBudgetError(f"{tokens} tokens asked, {self.available} left")

    def _in_flight(self) -> int:
        return self._reserved + sum(share._in_flight() for share in self._shares)

    def _notify(self) -> None:
        root = self._lineage[-1]
        if root._observer:
            root._observer(root.usage.total + root._in_flight())
