"""The command line of durable runs."""

import argparse
import asyncio
from uuid import uuid4

from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.exceptions import TemporalError
from temporalio.worker import Replayer, Worker
from temporalio.worker.workflow_sandbox import (
    SandboxedWorkflowRunner,
    SandboxRestrictions,
)

from . import agent_console as console
from .agent import Settings, read_environment
from .agent.settings import Environment
from .agents import WORKER_NAMES, TeamConfig, connect_team
from .agents_cli import head_count
from .durable.activities import Steps
from .durable.messages import Order
from .durable.settings import DurableSettings, ServerSettings
from .durable.workflow import TeamRun

# pydantic imports these late, and must get the same copies inside the sandbox.
SANDBOX = SandboxedWorkflowRunner(
    restrictions=SandboxRestrictions.default.with_passthrough_modules(
        "annotated_types", "pydantic_core", "typing_inspection"
    )
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="durable", description="Runs on Temporal.")
    commands = parser.add_subparsers(dest="command", required=True)

    worker = commands.add_parser("worker", help="take steps of runs until stopped")
    console.add_model_arguments(worker)

    run = commands.add_parser("run", help="start a run and wait for its outcome")
    console.add_goal_arguments(run)
    console.add_env_file_argument(run)

    replay = commands.add_parser("replay", help="check this code against a past run")
    replay.add_argument("run_id")
    console.add_env_file_argument(replay)

    console.exit_with(_act(parser.parse_args()))


async def _act(arguments: argparse.Namespace) -> bool:
    act = {"worker": _work, "run": _run, "replay": _replay}[arguments.command]
    try:
        return await act(arguments, read_environment(arguments.env_file))
    except (ConnectionError, TemporalError) as error:
        console.tell(f"error: {error}")
        return False


async def _connect(environment: Environment) -> Client:
    server = ServerSettings.load(environment)
    try:
        return await Client.connect(
            server.address,
            namespace=server.namespace,
            data_converter=pydantic_data_converter,
        )
    except (RuntimeError, ValueError) as error:
        raise ConnectionError(
            f"cannot reach Temporal at {server.address}; start it with "
            f"`temporal server start-dev`, or set {server.variable('address')}: {error}"
        ) from error


async def _work(arguments: argparse.Namespace, environment: Environment) -> bool:
    settings, config = Settings.load(environment), TeamConfig.load(environment)
    queue = DurableSettings.load(environment).task_queue
    stop = asyncio.Event()
    console.on_interrupt(stop.set)
    team = connect_team(settings, config, WORKER_NAMES, offline=arguments.offline)
    with console.watching(arguments):
        async with team as open_runner:
            steps = Steps(open_runner)
            async with Worker(
                await _connect(environment),
                task_queue=queue,
                workflows=[TeamRun],
                workflow_runner=SANDBOX,
                activities=[steps.plan, steps.work, steps.synthesize],
            ):
                console.tell(f"taking steps from the task queue {queue}")
                await stop.wait()
    return True


async def _run(arguments: argparse.Namespace, environment: Environment) -> bool:
    durable = DurableSettings.load(environment)
    order = Order(
        goal=arguments.goal,
        config=TeamConfig.load(environment),
        heartbeat_seconds=durable.heartbeat_seconds,
    )
    client = await _connect(environment)
    stop = asyncio.Event()
    console.on_interrupt(stop.set)
    handle = await client.start_workflow(
        TeamRun.run, order, id=uuid4().hex, task_queue=durable.task_queue
    )
    console.tell(f"run {handle.id} is on the task queue {durable.task_queue}")

    result = asyncio.create_task(handle.result())
    await _until_done_or(result, stop)
    if not result.done():
        await handle.cancel()
        # Only a worker can wind the run down, and there may be none.
        console.tell("cancelling; interrupt again to leave without the outcome")
        await _until_done_or(result, stop)
    if not result.done():
        return False
    outcome = result.result()
    return console.report(outcome, *head_count(outcome), as_json=arguments.json)


async def _until_done_or(task: asyncio.Task[object], stop: asyncio.Event) -> None:
    stopped = asyncio.create_task(stop.wait())
    await asyncio.wait([task, stopped], return_when=asyncio.FIRST_COMPLETED)
    stopped.cancel()
    stop.clear()


async def _replay(arguments: argparse.Namespace, environment: Environment) -> bool:
    client = await _connect(environment)
    history = await client.get_workflow_handle(arguments.run_id).fetch_history()
    replayer = Replayer(
        workflows=[TeamRun],
        workflow_runner=SANDBOX,
        data_converter=pydantic_data_converter,
    )
    await replayer.replay_workflow(history)
    console.tell(f"run {arguments.run_id} replays: {len(history.events)} events")
    return True


if __name__ == "__main__":
    main()
