"""What each job of a run has spent, as its reservations and turns add up."""

from typing import NamedTuple

from ..events import Record
from ..money import Usd, from_dollars, show_usd
from .usage import Usage


class Spent(NamedTuple):
    usage: Usage = Usage()
    # What the requests with a price cost.
    priced: Usd = 0
    has_unpriced: bool = False

    @property
    def cost(self) -> Usd | None:
        return None if self.has_unpriced else self.priced

    def plus(self, other: "Spent") -> "Spent":
        has_unpriced = self.has_unpriced or other.has_unpriced
        return Spent(self.usage + other.usage, self.priced + other.priced, has_unpriced)


NOTHING = Spent()


class Book:
    def __init__(self) -> None:
        self._settled: dict[str, Spent] = {}
        # The requests in flight, by reservation. Each is a `reserved` record.
        self.open: dict[str, Record] = {}
        # Set once a server bills above a reservation. Nothing is reserved after that.
        self.overbilled: str | None = None

    def copy(self) -> "Book":
        book = Book()
        book._settled, book.open = dict(self._settled), dict(self.open)
        book.overbilled = self.overbilled
        return book

    def apply(self, record: Record) -> None:
        if record["event"] == "reserved":
            self.open[record["reservation"]] = record
        elif record["event"] == "turn":
            if reserved := self.open.pop(record["reservation"], None):
                self.overbilled = self.overbilled or _overbilling(reserved, record)
            so_far = self._settled.get(record["job"], NOTHING)
            spent = _spent(_usage_of(record), record["cost_usd"])
            self._settled[record["job"]] = so_far.plus(spent)

    def spent(self, job: str | None = None) -> Spent:
        """What a job has spent, or the run. Requests in flight count in full."""
        total = NOTHING
        for name, spent in self._settled.items():
            if job in (None, name):
                total = total.plus(spent)
        for record in self.open.values():
            if job in (None, record["job"]):
                total = total.plus(_spent(_worst_case(record), record["reserved_usd"]))
        return total


def _spent(usage: Usage, dollars: float | None) -> Spent:
    return Spent(usage, from_dollars(dollars or 0), has_unpriced=dollars is None)


def _worst_case(record: Record) -> Usage:
    return Usage(record["reserved_input"], record["reserved_output"])


def _usage_of(turn: Record) -> Usage:
    if turn["input_tokens"] is None:
        return _worst_case(turn)
    cached = turn["cache_read_tokens"], turn["cache_write_tokens"]
    return Usage(turn["input_tokens"], turn["output_tokens"], *cached)


def _overbilling(reserved: Record, turn: Record) -> str | None:
    tokens = _worst_case(reserved).total
    cost: Usd | None = from_dollars(turn["cost_usd"])
    usd: Usd | None = from_dollars(reserved["reserved_usd"])
    if turn["charged"] > tokens:
        billed, held = f"{turn['charged']} tokens", str(tokens)
    elif cost is not None and usd is not None and cost > usd:
        billed, held = show_usd(cost), show_usd(usd)
    else:
        return None
    return f"the server billed {billed} where {held} were reserved"
