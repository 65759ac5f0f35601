"""The dollars of all runs in the store, against the limits that they share."""

from typing import Literal, NamedTuple

from ..budget.pacing import Left
from ..environment import variable
from ..events import Event
from ..money import Usd, from_dollars, to_dollars
from ..settings import NO_SHARED_LIMITS, SharedLimits
from ..text import Json, timestamp
from .database import Connection, Transaction
from .runs import Lease

# Why a reservation was not made. If it is "passing", it may fit once others settle.
Shortage = Literal["passing", "lasting"]


class Spending(NamedTuple):
    """The state of one limit."""

    limit: str
    period: str
    account: str | None
    variable: str
    limit_usd: Usd | None
    spent_usd: Usd
    reserved_usd: Usd

    def to_json(self) -> Json:
        fields = self._asdict().items()
        return {k: to_dollars(v) if k.endswith("_usd") else v for k, v in fields}


class Total(NamedTuple):
    """A running total that a request counts towards."""

    scope: str
    period: str
    # None for the total of all accounts.
    account: str | None
    setting: str
    limit: Usd | None

    def spent(self, store: Transaction) -> Usd:
        sql = "SELECT cost FROM spending WHERE scope = ? AND period = ? AND account = ?"
        return store.number(sql, self.scope, self.period, self.account or "")

    def reserved(self, store: Transaction) -> Usd:
        sql = """SELECT CAST(COALESCE(SUM(cost), 0) AS BIGINT) FROM reservations
            WHERE is_charged = 0 AND day LIKE ? AND account = COALESCE(?, account)"""
        return store.number(sql, f"{self.period}%", self.account)

    def describe(self, store: Transaction) -> Spending:
        where = self.scope, self.period, self.account or None, variable(self.setting)
        return Spending(*where, self.limit, self.spent(store), self.reserved(store))


def _totals(day: str, account: str, limits: SharedLimits) -> tuple[Total, Total, Total]:
    month, own_limit = day[: len("YYYY-MM")], limits.account_day
    return (
        Total("day", day, None, "AGENT_DAY_LIMIT_USD", limits.day),
        Total("month", month, None, "AGENT_MONTH_LIMIT_USD", limits.month),
        Total("account-day", day, account, "AGENT_ACCOUNT_DAY_LIMIT_USD", own_limit),
    )


class Totals(Connection):
    async def spending(self, limits: SharedLimits) -> list[Spending]:
        """Today's spending against each limit: of the day, month and each account."""

        def work(store: Transaction) -> list[Spending]:
            now = store.now()
            charge_orphans(store, now)
            day = _day_of(now)
            sql = """SELECT account FROM spending
                WHERE scope = 'account-day' AND period = ?
                UNION SELECT account FROM reservations WHERE is_charged = 0 AND day = ?
                ORDER BY 1"""
            accounts = [account for (account,) in store.rows(sql, day, day)]
            *of_all, _ = _totals(day, "", limits)
            of_each = [_totals(day, account, limits)[-1] for account in accounts]
            return [total.describe(store) for total in of_all + of_each]

        return await self.transact("write", work)

    async def shared_room(self, lease: Lease) -> Left | None:
        """What is left of the tightest shared limit, counting only what was charged."""
        if lease.limits == NO_SHARED_LIMITS:
            return None

        def work(store: Transaction) -> Left:
            rooms = [
                Left(max(0, total.limit - total.spent(store)), total.setting)
                for total in _totals(_day_of(store.now()), lease.account, lease.limits)
                if total.limit is not None
            ]
            return min(rooms, key=lambda left: left.amount)

        return await self.transact("read", work)


def reserve(
    store: Transaction, lease: Lease, reserved: Event, now: int
) -> Shortage | None:
    """Hold a request's worst case against every limit at once, or say why not."""
    has_limits = lease.limits != NO_SHARED_LIMITS
    cost: Usd | None = from_dollars(reserved["reserved_usd"])
    if not cost:
        return "lasting" if cost is None and has_limits else None
    if has_limits:
        charge_orphans(store, now)
    day, must_wait = _day_of(now), False
    for total in _totals(day, lease.account, lease.limits):
        if total.limit is not None:
            at_least = total.spent(store) + cost
            if at_least > total.limit:
                return "lasting"
            must_wait |= at_least + total.reserved(store) > total.limit
    if must_wait:
        return "passing"
    sql = "INSERT INTO reservations VALUES (?, ?, ?, ?, ?, ?, 0)"
    reservation = reserved["reservation"]
    store.execute(
        sql, reservation, lease.run_id, lease.holder, day, lease.account, cost
    )
    return None


def settle(store: Transaction, turn: Event) -> None:
    """Charge a turn to the day of its reservation, in place of what that held."""
    # Its sender may yet come back with the real cost. Until then it is an orphan.
    if turn.get("lost"):
        return
    sql = """DELETE FROM reservations WHERE id = ?
        RETURNING day, account, cost * is_charged"""
    if row := store.row(sql, turn["reservation"]):
        day, account, already_charged = row
        _charge(
            store, day, account, from_dollars(turn["cost_usd"] or 0) - already_charged
        )


def charge_orphans(store: Transaction, now: int) -> None:
    """Charge in full the reservations that have lost their holder, so nobody waits."""
    sql = """UPDATE reservations SET is_charged = 1 WHERE is_charged = 0
        AND NOT EXISTS (
            SELECT 1 FROM runs WHERE runs.id = reservations.run_id
            AND runs.holder = reservations.holder AND runs.lease_until >= ?
        ) RETURNING day, account, cost"""
    for day, account, cost in store.rows(sql, now):
        _charge(store, day, account, cost)


def _charge(store: Transaction, day: str, account: str, cost: int) -> None:
    sql = """INSERT INTO spending VALUES (?, ?, ?, ?)
        ON CONFLICT (scope, period, account)
        DO UPDATE SET cost = spending.cost + excluded.cost"""
    for total in _totals(day, account, NO_SHARED_LIMITS):
        store.execute(sql, total.scope, total.period, total.account or "", cost)


def _day_of(now: int) -> str:
    return timestamp(now)[: len("YYYY-MM-DD")]
