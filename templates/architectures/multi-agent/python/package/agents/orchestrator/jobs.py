"""The jobs of the planner, a worker and the synthesizer: what each is told."""

from collections.abc import Sequence
from dataclasses import replace

from ...agent.constants import RESULT_CORRECTIONS
from ...agent.job import Job, LastTurn
from ...agent.submit import Submit
from ...agent.text import Json
from ...agent.tools.spec import Tool, ToolError
from .. import prompts
from ..config import PLANNER_ROLE, SYNTHESIZER_ROLE
from ..constants import LEAD_TURNS, PLAN_CORRECTIONS
from ..contracts.result import SUBMIT_REPORT, Report
from ..contracts.task import SUBMIT_PLAN, Brief, SubmittedPlan
from .crew import Crew


def planner_job(crew: Crew, goal: str) -> Job:
    system = f"{prompts.PLANNER}\n\n{_briefing(crew, crew.limits.fan_out_cap)}"
    return replace(
        _lead_job(crew, PLANNER_ROLE, system, goal),
        submits=[_submit_plan(crew, may_be_empty=True)],
        corrections=PLAN_CORRECTIONS,
    )


def synthesis_job(crew: Crew, text: str, more_briefs: int) -> Job:
    """With room for `more_briefs`, it may hand in a plan in place of an answer."""
    result = crew.runtime.submit_result
    system, submits = prompts.SYNTHESIZER, [result] if result else []
    if more_briefs > 0:
        system += f"\n\n{prompts.SECOND_ROUND}\n\n{_briefing(crew, more_briefs)}"
        submits.append(_submit_plan(crew, may_be_empty=False))
    return replace(
        _lead_job(crew, SYNTHESIZER_ROLE, system, text),
        submits=submits,
        corrections=RESULT_CORRECTIONS if result else None,
        streams=True,
    )


def worker_job(crew: Crew, brief: Brief, reports: Sequence[str] = ()) -> Job:
    """`reports` are those that the brief needs."""
    worker = crew.workers[brief.worker]
    text = f"Objective: {brief.objective}\nOutput format: {brief.output_format}"
    text += "".join(f"\nBoundary: {boundary}" for boundary in brief.boundaries)
    if reports:
        text = "\n\n".join([text, prompts.NEEDED_REPORTS, *reports])

    def is_offered(tool: Tool) -> bool:
        return worker.allows(tool) and (not brief.tools or tool.name in brief.tools)

    def check(arguments: Json) -> None:
        if not Report.parse(arguments).summary.strip():
            raise ToolError("the summary is blank")

    schema = Report.json_schema()
    return Job(
        role=worker.model_role,
        system=worker.prompt,
        input=text,
        tools=crew.tools.only(is_offered),
        max_turns=crew.limits.worker_max_steps,
        turns_setting="AGENTS_WORKER_MAX_STEPS",
        submits=[Submit(SUBMIT_REPORT, prompts.SUBMIT_REPORT_TOOL, schema, check)],
        last_turn=LastTurn(prompts.WORKER_LAST_TURN, held_back=True),
    )


def checked_briefs(crew: Crew, arguments: Json) -> list[Brief]:
    """The briefs of a submitted plan. Raises ToolError if it is invalid."""
    briefs, roster = SubmittedPlan.parse(arguments).tasks, _roster(crew)
    for number, brief in enumerate(briefs, start=1):
        if brief.worker not in roster:
            raise ToolError(
                f"unknown worker {brief.worker}: choose from {', '.join(roster)}"
            )
        if not brief.objective.strip():
            raise ToolError(f"task {number} has a blank objective")
        for tool in brief.tools:
            if tool not in roster[brief.worker]:
                raise ToolError(
                    f"task {number} names the tool {tool}, "
                    f"but {brief.worker} has only: {', '.join(roster[brief.worker])}"
                )
        for need in brief.needs:
            if not 1 <= need < number:
                raise ToolError(
                    f"task {number} needs {need}, "
                    "which is not the position of an earlier task"
                )
    return briefs


def _lead_job(crew: Crew, role: str, system: str, text: str) -> Job:
    tools = crew.tools.only(lambda _: False)
    return Job(role=role, system=system, input=text, tools=tools, max_turns=LEAD_TURNS)


def _briefing(crew: Crew, most_briefs: int) -> str:
    text = f"{prompts.HOW_TO_BRIEF}\n\nAt most {most_briefs} briefs will be run."
    text += " Your workers:"
    for name, tools in _roster(crew).items():
        text += f"\n- {name}: {crew.workers[name].purpose} Tools: {', '.join(tools)}"
    return text


def _roster(crew: Crew) -> dict[str, list[str]]:
    """Each worker's name, and the names of its tools."""
    return {
        name: [tool.name for tool in crew.tools if worker.allows(tool)]
        for name, worker in crew.workers.items()
    }


def _submit_plan(crew: Crew, *, may_be_empty: bool) -> Submit:
    def check(arguments: Json) -> None:
        if not checked_briefs(crew, arguments) and not may_be_empty:
            raise ToolError("the plan has no tasks: give your answer instead")

    schema = SubmittedPlan.json_schema()
    return Submit(SUBMIT_PLAN, prompts.SUBMIT_PLAN_TOOL, schema, check)
