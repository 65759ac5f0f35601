"""The second step: each brief goes to a worker with a context of its own."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from ...agent.job import Job
from ...agent.ledger import Ledger
from ..contracts.result import WorkerResult
from ..contracts.role import worker_role
from ..contracts.task import WorkerTask
from .condense import SUBMIT_REPORT, condense
from .prompts import LAST_WORKER_TURN
from .team import Team


async def fan_out(
    tasks: Sequence[WorkerTask],
    work: Callable[[WorkerTask, Ledger], Awaitable[WorkerResult]],
    ledger: Ledger,
    *,
    share: int,
    concurrency: int,
) -> list[WorkerResult]:
    """The results in plan order. No worker can spend another's share."""
    slots = asyncio.Semaphore(concurrency)

    async def in_turn(task: WorkerTask) -> WorkerResult:
        async with slots:
            # Less than the share is available only in a run that was halted.
            with ledger.share(min(share, ledger.available)) as own:
                return await work(task, own)

    async with asyncio.TaskGroup() as group:
        running = [group.create_task(in_turn(task)) for task in tasks]
    return [each.result() for each in running]


async def run_brief(team: Team, task: WorkerTask, ledger: Ledger) -> WorkerResult:
    job = _job(team, task)
    result = await team.ask(job, ledger)
    trace = team.run.trace(job.role, task.task_id)
    return condense(task, result, ledger.usage, team.config, trace)


def least_share(team: Team, task: WorkerTask) -> int:
    return team.runner.pacing.least_share(team.runner.input_bound(_job(team, task)))


def _job(team: Team, task: WorkerTask) -> Job:
    worker = team.worker(task.worker)
    brief = [f"Objective: {task.objective}", f"Report format: {task.output_format}"]
    if task.boundaries:
        brief += ["Boundaries:", *(f"- {boundary}" for boundary in task.boundaries)]
    limit = f"A summary is cut after {team.config.summary_char_limit} characters."
    return Job(
        role=worker_role(worker.name),
        task_id=task.task_id,
        system=f"{worker.prompt}\n\n{limit}",
        message="\n".join(brief),
        max_turns=team.config.worker_max_steps,
        tools=[
            tool
            for tool in team.runner.tools
            if worker.allows(tool) and (not task.tools or tool.name in task.tools)
        ],
        submit=SUBMIT_REPORT,
        last_turn_notice=LAST_WORKER_TURN,
        holds_back_report=True,
    )
