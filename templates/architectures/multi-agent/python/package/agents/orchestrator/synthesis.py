"""From the reports to one answer, or to the briefs of a further round."""

from ...agent import Job, JobResult, Stopped
from ...agent.run import HeldRun
from ...agent.text import clip_evenly
from ..contracts.task import SUBMIT_PLAN, Brief
from .budget import has_room_for_round
from .crew import Crew
from .findings import Findings
from .jobs import synthesis_job
from .planning import briefs_in


async def synthesize(
    crew: Crew, findings: Findings, run: HeldRun, *, may_plan: bool
) -> JobResult | list[Brief]:
    job = _job(crew, findings, run, may_plan=may_plan)
    result = await run.once(lambda: crew.carry_out(job, run))
    try:
        if result.stopped:
            raise result.stopped
        return briefs_in(crew, result) if result.submitted_to == SUBMIT_PLAN else result
    except Stopped as stopped:
        run.halt.check()
        if not findings.reports:
            raise
        # With reports to show, this is a hole in the run and not its end.
        raise Stopped("partial", f"synthesis failed: {stopped.error}") from None


def _job(crew: Crew, findings: Findings, run: HeldRun, *, may_plan: bool) -> Job:
    # As it stood before this job, so that a resumed job is offered the same tools.
    spent = run.ledger.spent()
    left = run.ledger.remaining().less(-spent.usage.total, -spent.priced)

    more_briefs = crew.limits.fan_out_cap - findings.admitted
    job = synthesis_job(crew, findings.input(findings.summaries()), more_briefs)
    if may_plan and more_briefs > 0 and has_room_for_round(crew, job, findings, left):
        return job

    def job_with(summaries: list[str]) -> Job:
        return synthesis_job(crew, findings.input(summaries), 0)

    def fits(summaries: list[str]) -> bool:
        bound = crew.runner.input_bound(job_with(summaries))
        return crew.runner.pacing.can_close(run.ledger.room_in(left), bound)

    return job_with(clip_evenly(findings.summaries(), fits))
