"""Hands runs that are in the store to Temporal. A run's id is its workflow's."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import NoReturn, Self

from temporalio.client import Client, WorkflowFailureError
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from ..agent import SettingsError, lifecycle
from ..agent.halt import Halt
from ..agent.run import HeldRun
from ..agent.store import StoredRun
from .settings import PULSE, Settings
from .workflow import DurableRun, Order

# How long Temporal gets to answer.
PATIENCE = 15


class TemporalFailure(SettingsError):
    """Temporal is not at its address, refuses a request, or has given a workflow up."""


@dataclass
class Temporal:
    client: Client
    settings: Settings

    @classmethod
    async def connect(cls, settings: Settings) -> Self:
        address = settings.connection["target_host"]
        advice = "start it with `temporal server start-dev`, or set TEMPORAL_ADDRESS"
        async with answered(f"cannot reach Temporal at {address} ({advice})"):
            return cls(await Client.connect(**settings.connection), settings)

    async def start(self, run: StoredRun, deadline: float | None = None) -> None:
        """Start the run's workflow, unless it has one."""
        with suppress(WorkflowAlreadyStartedError):
            await self._start(run, deadline, signal=None)

    async def wake(self, run: StoredRun, deadline: float | None = None) -> None:
        """The same, and a workflow that waits looks at the store again."""
        await self._start(run, deadline, signal="wake")

    async def watch(self, run_id: str) -> NoReturn:
        """Raise if the run's workflow fails or is terminated."""
        while True:
            try:
                await self.client.get_workflow_handle(run_id).result()
            except WorkflowFailureError as error:
                raise TemporalFailure(with_causes(error)) from error
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    raise TemporalFailure(str(error)) from error
            await asyncio.sleep(PULSE)

    async def _start(
        self, run: StoredRun, deadline: float | None, signal: str | None
    ) -> None:
        heartbeat = self.settings.own.heartbeat_seconds
        async with answered(f"cannot hand over the run {run.id}"):
            await self.client.start_workflow(
                DurableRun.run,
                Order(run.id, heartbeat, deadline, is_cancelled=False),
                id=run.id,
                task_queue=self.settings.task_queue(run.terms.offline),
                start_signal=signal,
            )


async def see_cancelled(engine: lifecycle.Engine, run_id: str) -> None:
    """End a run that was asked to cancel, unless a worker holds it: there may be none."""
    taken = await lifecycle.take(engine, run_id, Halt(), revive=False)
    if isinstance(taken, HeldRun):
        await lifecycle.carry_on(engine, taken)


@asynccontextmanager
async def answered(otherwise: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(PATIENCE):
            yield
    except TimeoutError:
        raise TemporalFailure(f"{otherwise}: Temporal does not answer") from None
    except (RPCError, RuntimeError, ValueError) as error:
        raise TemporalFailure(f"{otherwise}: {error}") from error


def with_causes(error: BaseException) -> str:
    """Temporal's errors keep what went wrong in their causes."""
    return f"{error}: {with_causes(error.__cause__)}" if error.__cause__ else str(error)
