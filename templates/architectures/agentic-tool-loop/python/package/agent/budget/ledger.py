"""A request reserves its worst case before it leaves, and settles after.

The ledger keeps no count of its own: both steps are events, and it reads the sums back.
"""

from collections.abc import Mapping
from typing import NamedTuple

from .. import events
from ..constants import LONGEST_STORE_POLL, STORE_POLL
from ..events import Event
from ..journal import Journal
from ..outcome import Stopped
from ..text import random_id
from .book import Spent
from .pacing import Left, Room
from .prices import FREE, Price
from .usage import Budget, Usage

RUN_LIMIT_SETTING = "AGENT_RUN_LIMIT_USD"


class Tariff(NamedTuple):
    """A role's model, and its price if that is known."""

    api: str = ""
    model: str = ""
    price: Price | None = None


class Reservation(NamedTuple):
    """What is held for one request. If it is never settled, it is charged in full."""

    journal: Journal
    reserved: Event
    price: Price | None

    async def settle(self, billed: Usage | None, *bought: Event, **ending: str) -> None:
        """Charge what was `billed`, or the worst case if that is unknown.

        The `ending` is `stop=` the server's reason, or `error=`. What was `bought` is
        stored in the same transaction, so that it is never paid for twice.
        """
        cost = self.price.cost(billed) if self.price and billed else None
        turn = events.turn(self.reserved, billed, cost, **ending)
        await self.journal.append(turn, *bought)


class Ledger:
    """One job's view of its run's budget, of which it may spend at most its `share`."""

    def __init__(
        self,
        journal: Journal,
        tariffs: Mapping[str, Tariff],
        share: Budget | None = None,
    ) -> None:
        self.journal = journal
        self.tariffs = tariffs
        self._share = share

    def tariff(self, role: str) -> Tariff:
        return self.tariffs.get(role) or Tariff()

    def spent(self) -> Spent:
        """What this job has spent."""
        return self.journal.state.book.spent(self.journal.job)

    @property
    def available(self) -> int:
        """The tokens that this job may still spend."""
        return self.remaining().tokens

    def remaining(self) -> Budget:
        """What this job may still spend of its share and of the run's budget."""
        of_run = _less(self.journal.terms.budget, self.journal.state.book.spent())
        if self._share is None:
            return of_run
        of_share = _less(self._share, self.spent())
        dollars = [usd for usd in (of_share.usd, of_run.usd) if usd is not None]
        tokens = min(of_share.tokens, of_run.tokens)
        return Budget(tokens, of_share.setting, min(dollars, default=None))

    async def room(self) -> Room:
        """The same, within the limits that all runs share.

        What others have only reserved counts as free, since `reserve` waits for it.
        """
        shared = await self.journal.shared_room()
        room = self.room_in(self.remaining())
        if shared and (room.dollars is None or shared.amount < room.dollars.amount):
            room = room._replace(dollars=shared)
        _, model, price = self.tariff(self.journal.role)
        if room.dollars and price is None:
            raise Stopped.failed(
                f'a limit in dollars is set, but "{model}" has no price'
            )
        return room

    def room_in(self, budget: Budget) -> Room:
        """The room that `budget` gives this job's model."""
        dollars = None if budget.usd is None else Left(budget.usd, RUN_LIMIT_SETTING)
        price = self.tariff(self.journal.role).price or FREE
        return Room(Left(budget.tokens, budget.setting), dollars, price)

    async def reserve(self, worst_case: Usage) -> Reservation | None:
        """Hold `worst_case` against every limit, or give None if it does not fit.

        If it would fit once other runs have settled, this waits for them.
        """
        _, model, price = self.tariff(self.journal.role)
        usd = price.worst_cost(worst_case) if price else None
        reserved = events.reserved(random_id(), model, worst_case, usd)

        def fits() -> bool:
            left = self.remaining()
            is_affordable = left.usd is None or (usd is not None and usd <= left.usd)
            return is_affordable and worst_case.total <= left.tokens

        wait = STORE_POLL
        while shortage := await self.journal.reserve(reserved, fits):
            if shortage == "lasting":
                return None
            await self.journal.halt.sleep(wait)
            wait = min(wait * 2, LONGEST_STORE_POLL)
        return Reservation(self.journal, reserved, price)

    async def charge_lost(self) -> None:
        """Charge in full every request of the run that nobody is left to settle."""
        error = "the request was lost with its process"
        for record in list(self.journal.state.book.open.values()):
            journal = self.journal.of(record["job"], record["role"], record["task_id"])
            await journal.append(
                events.turn(record, None, None, error=error, lost=True)
            )


def _less(budget: Budget, spent: Spent) -> Budget:
    return budget.less(spent.usage.total, spent.priced)
