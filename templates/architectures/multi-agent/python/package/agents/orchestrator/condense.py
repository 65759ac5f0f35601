"""The only way back from a worker: a few fields, cut to size and checked."""

import re
from collections.abc import Sequence

from pydantic import Field

from ...agent.job import JobResult
from ...agent.ledger import Usage
from ...agent.text import clip
from ...agent.tools.spec import (
    ToolArguments,
    ToolContext,
    ToolError,
    ToolResult,
    ToolSpec,
)
from ...agent.trace import Trace
from ..config import CITATION_CHAR_LIMIT, ERROR_CHAR_LIMIT, MOST_CITATIONS, TeamConfig
from ..contracts.result import WorkerResult, WorkerStatus
from ..contracts.task import WorkerTask

LINE_SUFFIX = re.compile(r"(:\d+(-\d+)?|#L\d+(-L?\d+)?)$")


class Report(ToolArguments):
    summary: str
    citations: list[str] = Field(default_factory=list)


async def _accept(report: Report, context: ToolContext) -> str:
    if not report.summary.strip():
        raise ToolError("the summary is blank")
    return "The report is accepted."


SUBMIT_REPORT = ToolSpec(
    name="submit_report",
    description="End your work with a report to the lead.",
    effect="read",
    arguments=Report,
    handler=_accept,
)


def condense(
    task: WorkerTask, result: JobResult, usage: Usage, config: TeamConfig, trace: Trace
) -> WorkerResult:
    report = Report.parse(result.submitted or {"summary": result.text})
    status: WorkerStatus = "failed"
    if result.status == "ok" and report.summary.strip():
        status = "ok"
    elif result.status == "budget-exceeded":
        status = "budget-exceeded"
    error = clip(result.error or "there was no report", ERROR_CHAR_LIMIT)
    return WorkerResult(
        task_id=task.task_id,
        worker_id=task.worker,
        status=status,
        summary=clip(report.summary, config.summary_char_limit),
        citations=_grounded(report.citations, result.evidence, trace),
        usage=usage,
        steps=result.steps,
        error=None if status == "ok" else error,
    )


def _grounded(
    citations: Sequence[str], evidence: Sequence[ToolResult], trace: Trace
) -> list[str]:
    kept: list[str] = []
    for citation in dict.fromkeys(citation.strip() for citation in citations):
        fits = len(kept) < MOST_CITATIONS and len(citation) <= CITATION_CHAR_LIMIT
        if fits and any(_backs(result, citation) for result in evidence):
            kept.append(citation)
        else:
            trace.emit("citation_removed", citation=clip(citation, CITATION_CHAR_LIMIT))
    return kept


def _backs(result: ToolResult, citation: str) -> bool:
    source = LINE_SUFFIX.sub("", citation.removeprefix("./"))
    if result.sources is not None:
        return source in result.sources or citation in result.sources
    # A whole token: not part of a longer word, path or address.
    token = rf"(?<![\w./-]){re.escape(source)}(?![\w/-]|\.\w)"
    return bool(source and re.search(token, result.text))
