"""The one activity: it takes a run's lease, and carries it on until it ends or pauses."""

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

from temporalio import activity
from temporalio.exceptions import ApplicationError

from ..agent import lifecycle
from ..agent.environment import variable
from ..agent.halt import Cancel, Halt
from ..agent.lifecycle import Engine
from ..agent.outcome import Stopped
from ..agent.run import HeldRun
from ..agent.store import NotFound, Rejected, StoreError
from ..agent_cli.engines import connect
from ..agent_cli.output import note
from .settings import ORIGIN, PULSE
from .workflow import Order


@dataclass
class Activities:
    engine: Engine
    # On when this process is told to stop.
    stopping: Cancel
    # On once its runs have had their time to stop.
    aborting: Cancel

    @activity.defn
    async def carry_on(self, order: Order) -> str:
        """Gives the status that the store has afterwards."""
        halt = Halt()
        self._pulse(halt)
        carrying = asyncio.create_task(self._carry(order, halt))
        # This loop never waits for the store: a worker that does is not lost.
        while not carrying.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([carrying], timeout=PULSE)
            self._pulse(halt)
        try:
            return carrying.result()
        except (Rejected, StoreError) as error:
            raise self._failure(order.run_id, error) from None

    async def _carry(self, order: Order, halt: Halt) -> str:
        engine, runtime = self.engine, self.engine.runtime
        stored = await runtime.store.run(order.run_id)
        if order.is_cancelled:
            await runtime.store.request_cancel(stored.id)
        async with AsyncExitStack() as stack:
            if stored.terms.kind != engine.kind:
                other = connect(stored.terms.kind, runtime.parts)
                engine = await stack.enter_async_context(other)
            while halt.reason is None:
                taken = await lifecycle.take(engine, stored.id, halt, revive=False)
                if isinstance(taken, HeldRun):
                    # The command may have been given on another machine.
                    if stored.origin == ORIGIN:
                        self._use_own_workspace(taken)
                    watching = asyncio.create_task(self._watch(taken, order))
                    stack.callback(watching.cancel)
                    await lifecycle.carry_on(engine, taken)
                if taken is not None:
                    break
                # The lease of a lost worker has yet to lapse.
                await asyncio.sleep(PULSE)
        return (await runtime.store.run(stored.id)).status

    def _use_own_workspace(self, run: HeldRun) -> None:
        folder = self.engine.runtime.settings.workspace
        workspace = str(folder.resolve()) if folder else None
        run.terms = run.journal.terms = run.terms._replace(workspace=workspace)

    def _pulse(self, halt: Halt) -> None:
        activity.heartbeat()
        # Temporal cancels an attempt that it has given up on, and starts another.
        if self.stopping.is_cancelled or activity.is_cancelled():
            halt.stop(Halt.suspension())
        if self.aborting.is_cancelled:
            halt.abort(Halt.suspension())

    async def _watch(self, run: HeldRun, order: Order) -> None:
        """Break off the run when it is cancelled or late, even in mid-request."""
        seconds = order.deadline_seconds
        while True:
            await asyncio.sleep(PULSE)
            if seconds is not None and run.journal.wall_ms > seconds * 1000:
                setting = variable("SERVICE_RUN_TIMEOUT_SECONDS")
                why = f"the run passed its deadline of {seconds:g} s ({setting})"
                run.halt.abort(Stopped.failed(why))
            with suppress(StoreError):
                if await self.engine.runtime.store.is_cancel_requested(run.id):
                    run.halt.abort(Stopped.cancelled())

    def _failure(self, run_id: str, error: Exception) -> ApplicationError:
        """Temporal tries again after any failure but a missing run."""
        why = f"the run {run_id} has to wait: {error}"
        if is_missing := isinstance(error, NotFound):
            why = (
                f"the run {run_id} is not in this worker's store: give every process "
                f"the same {variable('AGENT_STORE')}, and on several machines use the "
                "`postgres` feature"
            )
        why = self.engine.runtime.parts.secrets.hide(why)
        note(f"warning: {why}")
        return ApplicationError(why, non_retryable=is_missing)
