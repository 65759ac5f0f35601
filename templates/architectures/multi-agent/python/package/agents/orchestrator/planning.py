"""From a goal to briefs, and from briefs to the tasks that will be run."""

from collections.abc import Sequence

from ...agent import JobResult, Stopped, events
from ...agent.outcome import Data
from ...agent.run import HeldRun
from ...agent.text import Json
from ...agent.tools.spec import ToolError
from ..contracts.task import Brief, DroppedBrief, WorkerTask, task_id
from .budget import Refusal, check_tools_fit, divide
from .crew import Crew
from .findings import Findings
from .jobs import checked_briefs, planner_job


class Plan(Data):
    tasks: list[WorkerTask]
    dropped: list[DroppedBrief]
    # What each task may spend: a `Budget`, as the journal holds it.
    share: Json | None = None
    # Why the budget allowed none of the briefs, if it did not.
    refusal: str | None = None


async def first_briefs(crew: Crew, findings: Findings, run: HeldRun) -> list[Brief]:
    # A tool source knows its tools only once it is open.
    for name, worker in crew.workers.items():
        if tool := worker.unknown_tool(crew.tools.has):
            error = f"the worker {name} lists the tool {tool}, which no source offers"
            raise Stopped.failed(error)
    check_tools_fit(crew)
    job = planner_job(crew, findings.goal)
    return briefs_in(crew, await run.once(lambda: crew.carry_out(job, run)))


def briefs_in(crew: Crew, result: JobResult) -> list[Brief]:
    """Check a plan again, as a runner of the owner's may not have."""
    if result.stopped:
        raise result.stopped
    try:
        return checked_briefs(crew, result.submitted or {})
    except ToolError as error:
        raise Stopped.failed(str(error)) from None


async def admit(
    crew: Crew, briefs: Sequence[Brief], findings: Findings, author: HeldRun
) -> Plan:
    """Decide which briefs are run and on what share, once: a resume keeps to it."""
    journal = author.journal
    if stored := journal.state.plans.get(journal.job):
        return Plan.model_validate(stored)
    plan, is_capped = _select(briefs, findings.admitted, crew.limits.fan_out_cap)
    caps = ["fan-out"] if is_capped else []
    if chosen := [task.brief for task in plan.tasks]:
        share = divide(crew, chosen, findings, crew.run.ledger.remaining())
        if isinstance(share, Refusal):
            why = "the budget is too small"
            plan.dropped += [DroppedBrief.of(brief, why) for brief in chosen]
            plan.tasks, plan.refusal = [], share.error
            caps.append(share.cap)
        else:
            plan.share = share.to_json()
    await journal.append(*map(events.cap, caps), events.planned(plan.model_dump()))
    return plan


def _select(briefs: Sequence[Brief], admitted: int, cap: int) -> tuple[Plan, bool]:
    """Drop the repeats and what is past the cap, and say whether anything was."""
    plan, is_capped = Plan(tasks=[], dropped=[]), False
    # For each position, the task that does its work. A repeat's is that of the first.
    ids: list[str] = []
    seen: dict[tuple[str, ...], str] = {}
    for brief in briefs:
        key = (brief.worker, *brief.objective.lower().split())
        number, is_repeat = admitted + len(plan.tasks) + 1, key in seen
        ids.append(seen.setdefault(key, task_id(number)))
        if is_repeat:
            plan.dropped.append(DroppedBrief.of(brief, "a repeat of an earlier brief"))
        elif number > cap:
            is_capped = True
            plan.dropped.append(
                DroppedBrief.of(brief, f"past the fan-out cap of {cap}")
            )
        else:
            needed = {ids[need - 1] for need in brief.needs}
            needs = [task.task_id for task in plan.tasks if task.task_id in needed]
            plan.tasks.append(
                WorkerTask(task_id=task_id(number), brief=brief, needs=needs)
            )
    return plan, is_capped
