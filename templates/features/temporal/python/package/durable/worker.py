"""The two users of the workflow's code: a worker, and the check of a past history."""

import asyncio
from datetime import timedelta

from temporalio.worker import Replayer, Worker

from ..agent.halt import Cancel
from ..agent.lifecycle import Engine
from ..agent_cli.output import note
from .activity import Activities
from .client import Temporal, TemporalFailure, answered
from .settings import PULSE, Settings
from .workflow import DurableRun

# How long aborted runs get to go back in the queue. After that their leases lapse.
LAST_WRITES = 5


async def work(engine: Engine, settings: Settings, stopping: Cancel) -> None:
    """Carry runs on until `stopping` is on, and then hand them back."""
    task_queue = settings.task_queue(engine.runtime.settings.offline)
    aborting = Cancel()
    worker = Worker(
        (await Temporal.connect(settings)).client,
        task_queue=task_queue,
        workflows=[DurableRun],
        activities=[Activities(engine, stopping, aborting).carry_on],
        # The SDK would hold heartbeats back for most of their time-out.
        max_heartbeat_throttle_interval=timedelta(seconds=PULSE),
    )
    note(f"taking runs from the task queue {task_queue}")

    running = asyncio.create_task(worker.run())
    told = asyncio.create_task(stopping.wait())
    await asyncio.wait([running, told], return_when=asyncio.FIRST_COMPLETED)
    if running.done():
        raise TemporalFailure(f"the worker has stopped: {running.exception()}")
    stopped = asyncio.create_task(worker.shutdown())
    await asyncio.wait([stopped], timeout=settings.own.stop_grace_seconds)
    aborting.cancel()
    await asyncio.wait([stopped], timeout=LAST_WRITES)


async def replay(temporal: Temporal, run_id: str) -> None:
    """Raise unless the present code takes the course that the run's history did."""
    async with answered(f"cannot fetch the history of {run_id}"):
        history = await temporal.client.get_workflow_handle(run_id).fetch_history()
    replayer = Replayer(workflows=[DurableRun])
    replayed = await replayer.replay_workflow(history, raise_on_replay_failure=False)
    if replayed.replay_failure:
        raise TemporalFailure(f"the history does not replay: {replayed.replay_failure}")
