"""A run from start to end: plan, divide, fan out, synthesize, and perhaps once more.

A run that is resumed takes these same steps. Those that ended answer from the journal.
"""

from collections.abc import Sequence

from ...agent import JobResult, Stopped
from ...agent.lifecycle import Conclusion
from ...agent.run import HeldRun
from ...agent.runtime import Runtime
from ...agent.toolbox import open_toolbox
from ..config import PLANNER_ROLE, SYNTHESIZER_ROLE, TeamConfig
from ..contracts.role import Worker
from ..runtime import AgentRunner
from .crew import Crew
from .fanout import fan_out
from .findings import Findings
from .planning import admit, first_briefs
from .synthesis import synthesize


async def lead(
    runtime: Runtime,
    runner: AgentRunner,
    limits: TeamConfig,
    workers: Sequence[Worker],
    run: HeldRun,
) -> Conclusion:
    findings = Findings(run.goal_in_context())
    by_name = {worker.name: worker for worker in workers}
    try:
        async with open_toolbox(runtime.parts, runner.tools, run) as tools:
            crew = Crew(runtime, runner, limits, by_name, tools, run)
            answer = await _rounds(crew, findings)
    except Stopped as stopped:
        return findings.conclude(stopped)
    return findings.conclude(answer)


async def _rounds(crew: Crew, findings: Findings) -> JobResult:
    # The job whose briefs the round carries out.
    author = crew.run.of("plan", PLANNER_ROLE)
    briefs, number = await first_briefs(crew, findings, author), 1
    while True:
        plan = await admit(crew, briefs, findings, author)
        findings.dropped += plan.dropped
        if plan.refusal and number == 1:
            raise Stopped("budget-exceeded", plan.refusal)
        await fan_out(crew, plan, findings)
        crew.run.halt.check()
        findings.check()

        author = crew.run.of(f"synthesis-{number}", SYNTHESIZER_ROLE)
        # Each further round runs at least one brief, so the fan-out cap ends them.
        may_plan = number == 1 or bool(plan.tasks)
        synthesis = await synthesize(crew, findings, author, may_plan=may_plan)
        if isinstance(synthesis, JobResult):
            return synthesis
        briefs, number = synthesis, number + 1
