"""The only way back from a worker: a few fields, cut to size and checked."""

import re
from collections.abc import Sequence
from contextlib import suppress

from ...agent import JobResult, Stopped, events
from ...agent.constants import ERROR_CHARS
from ...agent.money import to_dollars
from ...agent.run import HeldRun
from ...agent.text import clip
from ...agent.tools.spec import ToolError, ToolOutput
from ..constants import CITATION_CHARS, MOST_CITATIONS
from ..contracts.result import Report, WorkerResult
from ..contracts.task import WorkerTask

# Any character but those that may stand beside a whole word.
WORD_CHARACTER = r"""[^\s"'`()\[\]{}<>,;]"""


async def condense(
    result: JobResult, needed: Sequence[WorkerResult], summary_chars: int, run: HeldRun
) -> JobResult:
    """Leave of a job only its report. It may also cite what those it `needed` cited."""
    report, stopped = _report_in(result), result.stopped
    if not report.summary.strip() and result.status in ("ok", "partial"):
        stopped = Stopped.failed("the worker made no report")

    inherited = [_without_lines(it) for other in needed for it in other.citations]
    evidence = [*result.evidence, ToolOutput("", inherited)]
    kept, removed = _checked(report.citations, evidence)
    try:
        await run.journal.append(*map(events.citation_removed, removed))
    except Stopped as unstored:
        stopped = unstored
    submitted = {"summary": clip(report.summary, summary_chars), "citations": kept}
    return JobResult(submitted=submitted, stopped=stopped, turns=result.turns)


def result_of(task: WorkerTask, condensed: JobResult, run: HeldRun) -> WorkerResult:
    """What the lead learns of a job that was condensed."""
    report, spent = _report_in(condensed), run.ledger.spent()
    return WorkerResult(
        task_id=task.task_id,
        worker_id=task.brief.worker,
        status="failed" if condensed.status == "turn-cap" else condensed.status,
        summary=report.summary,
        citations=report.citations,
        usage=spent.usage,
        cost_usd=to_dollars(spent.cost),
        steps=condensed.turns,
        error=condensed.error and clip(condensed.error, ERROR_CHARS),
    )


def _report_in(result: JobResult) -> Report:
    with suppress(ToolError):
        return Report.parse(result.submitted or {})
    return Report(summary=result.text)


def _checked(
    citations: Sequence[str], evidence: Sequence[ToolOutput]
) -> tuple[list[str], list[str]]:
    """The citations that `evidence` supports, and the others."""
    kept: list[str] = []
    removed = []
    for citation in citations:
        if citation in kept:
            continue
        # A citation that had to be cut would no longer name its source.
        fits = len(citation) <= CITATION_CHARS and len(kept) < MOST_CITATIONS
        if fits and any(supports(output, citation) for output in evidence):
            kept.append(citation)
        else:
            removed.append(clip(citation, CITATION_CHARS))
    return kept, removed


def supports(output: ToolOutput, citation: str) -> bool:
    citation = citation.strip().removeprefix("./")
    names = citation, _without_lines(citation)
    if output.sources is None:
        return any(_stands_alone(name, output.text) for name in names)
    return any(source.removeprefix("./") in names for source in output.sources)


def _without_lines(citation: str) -> str:
    """Drop an ending such as `:12`, `:3-9` or `#L3`."""
    return re.sub(r"[:#]L?[0-9]+(-L?[0-9]+)*\Z", "", citation)


def _stands_alone(name: str, text: str) -> bool:
    """Whether `name` is in `text`, and not as a piece of a word, path or address."""
    whole = f"(?<!{WORD_CHARACTER}){re.escape(name)}[.:!?]*+(?!{WORD_CHARACTER})"
    return any(map(str.isalnum, name)) and name in text and bool(re.search(whole, text))
