"""The last step: from the workers' reports to one answer."""

from collections.abc import Sequence

from pydantic import BaseModel

from ...agent.job import Job, Status
from ...agent.ledger import Ledger
from ...agent.text import clip_bytes, largest_fitting, utf8
from ..config import CITATION_CHAR_LIMIT, LEAD_MAX_TURNS, MOST_CITATIONS
from ..contracts.result import WorkerResult
from ..contracts.role import SYNTHESIZER
from ..contracts.task import DroppedBrief, WorkerTask
from .prompts import SYNTHESIZER_PROMPT
from .team import Team

# With less than this of each, the summaries themselves make the better answer.
SHORTEST_SUMMARY_BYTES = 100


class Findings(BaseModel, frozen=True):
    """All that the synthesizer gets. There is one result per task, in order."""

    goal: str
    tasks: list[WorkerTask]
    results: list[WorkerResult]
    dropped: list[DroppedBrief]

    def reports(self, summary_bytes: int | None = None) -> str:
        sections = []
        for task, result in zip(self.tasks, self.results, strict=True):
            lines = [f"## {task.task_id} ({task.worker}): {task.objective}"]
            if result.status != "ok":
                lines.append(f"This brief failed ({result.status}): {result.error}")
            elif summary_bytes is None:
                lines.append(result.summary)
            else:
                lines.append(clip_bytes(result.summary, summary_bytes))
            if result.citations:
                lines.append(f"Citations: {', '.join(result.citations)}")
            sections.append("\n".join(lines))
        sections += [
            f"## dropped ({brief.worker}): {brief.objective}\nNot run: {brief.reason}"
            for brief in self.dropped
        ]
        return "\n\n".join(sections)


class Synthesis(BaseModel, frozen=True):
    status: Status
    answer: str = ""
    error: str | None = None


async def synthesize(team: Team, findings: Findings, ledger: Ledger) -> Synthesis:
    room = ledger.available - team.runner.pacing.answer
    size = largest_fitting(
        SHORTEST_SUMMARY_BYTES,
        max(len(utf8(result.summary)) for result in findings.results),
        lambda size: team.runner.input_bound(_job(findings, size)) <= room,
    )
    result = await team.ask(_job(findings, size), ledger)
    return Synthesis(status=result.status, answer=result.text, error=result.error)


def synthesis_need(
    team: Team, goal: str, tasks: Sequence[WorkerTask], dropped: Sequence[DroppedBrief]
) -> int:
    blanks = [
        WorkerResult(task_id=task.task_id, worker_id=task.worker, status="ok")
        for task in tasks
    ]
    outline = Findings(
        goal=goal, tasks=list(tasks), results=blanks, dropped=list(dropped)
    )
    report = team.config.summary_char_limit + MOST_CITATIONS * CITATION_CHAR_LIMIT
    output = team.runner.pacing.max_output_tokens
    return team.runner.input_bound(_job(outline)) + len(tasks) * report + output


def _job(findings: Findings, summary_bytes: int | None = None) -> Job:
    return Job(
        role=SYNTHESIZER,
        system=SYNTHESIZER_PROMPT,
        message=f"# Goal\n{findings.goal}\n\n{findings.reports(summary_bytes)}",
        max_turns=LEAD_MAX_TURNS,
    )
