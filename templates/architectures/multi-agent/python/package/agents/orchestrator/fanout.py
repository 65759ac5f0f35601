"""Each brief goes to a worker with its own context and share, once it is ready."""

import asyncio
from collections.abc import Awaitable, Sequence

from ...agent import JobResult
from ...agent.budget.usage import Budget
from ...agent.outcome import is_interruption
from ...agent.text import clip_evenly
from ..contracts.result import WorkerResult
from ..contracts.task import DroppedBrief, WorkerTask
from .condense import condense, result_of
from .crew import Crew
from .findings import Findings, section
from .jobs import worker_job
from .planning import Plan

# None if the task waits: what it needs was broken off, and may yet report.
Fate = WorkerResult | DroppedBrief | None


async def fan_out(crew: Crew, plan: Plan, findings: Findings) -> None:
    """Add to `findings` what became of each task, in their order."""
    slots = asyncio.Semaphore(crew.limits.worker_concurrency)
    share = Budget.from_json(plan.share) if plan.share else None
    fates: list[tuple[WorkerTask, asyncio.Task[Fate]]] = []
    async with asyncio.TaskGroup() as group:
        for task in plan.tasks:
            needed = [(it, fate) for it, fate in fates if it.task_id in task.needs]
            ready = _when_ready(crew, task, needed, share, slots)
            fates.append((task, group.create_task(ready)))

    findings.admitted += len(plan.tasks)
    for task, fate in fates:
        match fate.result():
            case WorkerResult() as result:
                findings.reports.append((task, result))
            case DroppedBrief() as dropped:
                findings.dropped.append(dropped)


async def _when_ready(
    crew: Crew,
    task: WorkerTask,
    needed: Sequence[tuple[WorkerTask, Awaitable[Fate]]],
    share: Budget | None,
    slots: asyncio.Semaphore,
) -> Fate:
    reports = []
    for other, fate in needed:
        match await fate:
            case WorkerResult(has_report=True) as result:
                reports.append((other, result))
            case WorkerResult(status=status) if is_interruption(status):
                return None
            case None:
                return None
            case _:
                why = f"it needs {other.task_id}, which has no report"
                return DroppedBrief.of(task.brief, why)
    # Taken only now, so that a brief which waits keeps no other from starting.
    async with slots:
        return await _work(crew, task, reports, share)


async def _work(
    crew: Crew,
    task: WorkerTask,
    needed: Sequence[tuple[WorkerTask, WorkerResult]],
    share: Budget | None,
) -> Fate:
    worker = crew.workers.get(task.brief.worker)
    if worker is None:
        return DroppedBrief.of(task.brief, "its worker is no longer in the team")
    run = crew.run.of(task.task_id, worker.model_role, task.task_id, share)
    room = run.ledger.room_in(run.ledger.remaining())

    def fits(reports: list[str]) -> bool:
        bound = crew.runner.input_bound(worker_job(crew, task.brief, reports))
        return crew.runner.pacing.working(room, bound, held_back=True) is not None

    async def report() -> JobResult:
        reports = [section(other, result, result.summary) for other, result in needed]
        job = worker_job(crew, task.brief, clip_evenly(reports, fits))
        result = await crew.carry_out(job, run)
        sources = [result for _, result in needed]
        return await condense(result, sources, crew.limits.summary_char_limit, run)

    return result_of(task, await run.once(report), run)
