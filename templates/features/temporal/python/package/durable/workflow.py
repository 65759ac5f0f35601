"""A run as a workflow: it has a worker carry the run on until it has ended.

It is replayed from its history, so nothing here may do I/O, read a clock or read a
setting.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, is_cancelled_exception

# Temporal demands a limit. It is the heartbeat that finds a lost worker.
LONGEST_ATTEMPT = timedelta(days=7)
LONGEST_RETRY_WAIT = timedelta(seconds=10)
# A paused run is looked at this often at least, for news that reached only the store.
LONGEST_NAP = timedelta(minutes=5)


@dataclass(frozen=True)
class Order:
    """All that Temporal is told of a run."""

    run_id: str
    heartbeat_seconds: float
    # How long workers may work on the run in all.
    deadline_seconds: float | None
    # The workflow was cancelled, which the store has yet to learn.
    is_cancelled: bool


@workflow.defn
class DurableRun:
    def __init__(self) -> None:
        self._is_woken = False

    @workflow.run
    async def run(self, order: Order) -> str:
        nap = timedelta(seconds=order.heartbeat_seconds)
        while True:
            self._is_woken = False
            order = replace(order, is_cancelled=_is_cancelled())
            try:
                status = await _carry_on(order)
                if status not in ("queued", "running", "paused"):
                    return status
                if status == "paused" and not _is_cancelled():
                    with suppress(TimeoutError):
                        await workflow.wait_condition(self._has_news, timeout=nap)
                    nap = min(LONGEST_NAP, 2 * nap)
            except (asyncio.CancelledError, ActivityError) as error:
                if not (_is_cancelled() and is_cancelled_exception(error)):
                    raise
            if workflow.info().is_continue_as_new_suggested() and not _is_cancelled():
                workflow.continue_as_new(order)

    @workflow.signal
    def wake(self) -> None:
        """The store has news for the run, such as a decision."""
        self._is_woken = True

    def _has_news(self) -> bool:
        return self._is_woken


def _is_cancelled() -> bool:
    return workflow.cancellation_reason() is not None


async def _carry_on(order: Order) -> str:
    status: str = await workflow.execute_activity(
        # By name, which keeps the agent's code out of the workflow's sandbox.
        "carry_on",
        order,
        start_to_close_timeout=LONGEST_ATTEMPT,
        heartbeat_timeout=timedelta(seconds=order.heartbeat_seconds),
        # Retries need no limit: each goes on from the journal, under the same budget.
        retry_policy=RetryPolicy(maximum_interval=LONGEST_RETRY_WAIT),
        # A cancellation reaches the holder through the store, by the next activity.
        cancellation_type=workflow.ActivityCancellationType.ABANDON,
    )
    return status
