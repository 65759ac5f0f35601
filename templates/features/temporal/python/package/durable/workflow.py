"""The workflow: the lead's course of a run, with an activity for each attempt."""

import asyncio
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError

with workflow.unsafe.imports_passed_through():
    from ..agent import Ledger
    from ..agents import RunOutcome
    from .lead import DurableLead, Step
    from .messages import Attempt, Grant, Order

# Temporal wants a limit. It is the heartbeat that finds a lost attempt.
LONGEST_ATTEMPT = timedelta(days=1)


@workflow.defn
class TeamRun:
    @workflow.init
    def __init__(self, order: Order) -> None:
        self._heartbeat = timedelta(seconds=order.heartbeat_seconds)
        self._activities: list[workflow.ActivityHandle[Attempt[Any]]] = []

    @workflow.run
    async def run(self, order: Order) -> RunOutcome:
        run_id, started = workflow.info().workflow_id, workflow.time()
        ledger = Ledger(order.config.run_token_budget)
        lead = DurableLead(run_id, order.config, self._execute)
        course = asyncio.create_task(lead.conduct(order.goal, ledger))
        try:
            ending = await asyncio.shield(course)
        except asyncio.CancelledError:
            # A cancelled run still ends with an outcome, and so with its cost.
            lead.cancel()
            for handle in self._activities:
                handle.cancel()
            ending = await course
        return RunOutcome.of(run_id, ledger, workflow.time() - started, **dict(ending))

    async def _execute(
        self, step: Step, grant: Grant, given: object
    ) -> Attempt[Any] | None:
        handle = workflow.start_activity_method(
            step,
            args=[grant, given],
            start_to_close_timeout=LONGEST_ATTEMPT,
            heartbeat_timeout=self._heartbeat,
            # Temporal's own retry would spend the same grant again.
            retry_policy=RetryPolicy(maximum_attempts=1),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        self._activities.append(handle)
        try:
            return await handle
        except ActivityError:
            return None
