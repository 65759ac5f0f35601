"""The first step: from a goal to briefs."""

from pydantic import BaseModel, Field

from ...agent.job import Job, Status
from ...agent.ledger import Ledger
from ...agent.tools.spec import ToolArguments, ToolContext, ToolError, ToolSpec
from ..config import LEAD_MAX_TURNS
from ..contracts.role import PLANNER
from ..contracts.task import DroppedBrief, WorkerTask
from .fanout import least_share
from .prompts import PLANNER_PROMPT
from .synthesis import synthesis_need
from .team import Team


class Plan(BaseModel, frozen=True):
    status: Status = "ok"
    error: str | None = None
    tasks: list[WorkerTask] = []
    dropped: list[DroppedBrief] = []
    # The tokens that one turn and a report cost, for the dearest of the briefs.
    least_share: int = 0
    # The tokens that the synthesis costs if every report is as long as it may be.
    synthesis_need: int = 0


class Brief(ToolArguments):
    worker: str
    objective: str
    output_format: str
    tools: list[str] = Field(default_factory=list)
    boundaries: list[str] = Field(default_factory=list)


class Briefs(ToolArguments):
    tasks: list[Brief] = Field(min_length=1)


async def make_plan(team: Team, goal: str, ledger: Ledger) -> Plan:
    result = await team.ask(_job(team, goal), ledger)
    if result.status != "ok" or result.submitted is None:
        return Plan(
            status="failed" if result.status in ("ok", "turn-cap") else result.status,
            error=f"no valid plan: {result.error or 'none was submitted'}",
        )
    tasks, dropped = _select(team, Briefs.parse(result.submitted).tasks)
    return Plan(
        tasks=tasks,
        dropped=dropped,
        least_share=max(least_share(team, task) for task in tasks),
        synthesis_need=synthesis_need(team, goal, tasks, dropped),
    )


def _job(team: Team, goal: str) -> Job:
    names = [worker.name for worker in team.workers]

    async def check(plan: Briefs, context: ToolContext) -> str:
        for brief in plan.tasks:
            if brief.worker not in names:
                raise ToolError(f"unknown worker {brief.worker}; choose from {names}")
            if not brief.objective.strip():
                raise ToolError("an objective is blank")
        return "The plan is accepted."

    roster = "\n".join(
        f"- {worker.name}: {worker.purpose} Tools: "
        + ", ".join(tool.name for tool in team.runner.tools if worker.allows(tool))
        for worker in team.workers
    )
    cap = f"Write at most {team.config.fan_out_cap} briefs."
    return Job(
        role=PLANNER,
        system=f"{PLANNER_PROMPT}\n\n{cap} The workers are:\n{roster}",
        message=goal,
        max_turns=LEAD_MAX_TURNS,
        submit=ToolSpec(
            name="submit_plan",
            description="Hand the briefs to the workers.",
            effect="read",
            arguments=Briefs,
            handler=check,
        ),
        demand_submit="Plain text is not a plan. Call submit_plan.",
    )


def _select(
    team: Team, briefs: list[Brief]
) -> tuple[list[WorkerTask], list[DroppedBrief]]:
    cap = team.config.fan_out_cap
    tasks: list[WorkerTask] = []
    dropped = []
    seen = set()
    for brief in briefs:
        identity = (brief.worker, *brief.objective.casefold().split())
        if identity in seen:
            reason = "repeats an earlier brief"
        elif len(tasks) == cap:
            reason = f"past the fan-out cap of {cap}"
            team.run.trace(PLANNER).emit("cap", cap="fan-out")
        else:
            reason = ""
        seen.add(identity)
        if reason:
            dropped.append(DroppedBrief(**brief.model_dump(), reason=reason))
        else:
            task_id = f"task-{len(tasks) + 1}"
            tasks.append(WorkerTask(**brief.model_dump(), task_id=task_id))
    return tasks, dropped
