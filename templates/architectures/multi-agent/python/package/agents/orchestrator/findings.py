"""What the lead has gathered so far, and what that makes of the run. It does no I/O."""

from collections.abc import Sequence
from dataclasses import replace

from ...agent import JobResult, Stopped
from ...agent.lifecycle import Conclusion
from .. import prompts
from ..contracts.result import WorkerResult
from ..contracts.task import DroppedBrief, WorkerTask


class Findings:
    def __init__(self, goal: str) -> None:
        self.goal = goal
        # How many briefs count towards the fan-out cap.
        self.admitted = 0
        self.reports: list[tuple[WorkerTask, WorkerResult]] = []
        self.dropped: list[DroppedBrief] = []

    def check(self) -> None:
        """Stop a run that waits for a person, or has nothing to synthesize."""
        results = self._results()
        if any(result.status == "paused" for result in results):
            raise Stopped.paused()
        if results and not self._has_report():
            ran_out = all(result.status == "budget-exceeded" for result in results)
            error = f"every worker failed, the first with: {results[0].error}"
            raise Stopped("budget-exceeded" if ran_out else "failed", error)

    def conclude(self, synthesis: JobResult | Stopped) -> Conclusion:
        """The run's answer. Without a synthesis, the summaries are the answer."""
        if isinstance(synthesis, JobResult):
            ending = replace(synthesis, stopped=self._holes())
        elif synthesis.status == "paused" or not self._has_report():
            ending = JobResult(stopped=synthesis)
        else:
            ending = JobResult(text=self._digest(self.summaries()), stopped=synthesis)
        details = {
            "dropped": [brief.model_dump() for brief in self.dropped],
            "workers": [result.model_dump() for result in self._results()],
        }
        return Conclusion(ending, details)

    def summaries(self) -> list[str]:
        return [result.summary for result in self._results()]

    def input(self, summaries: Sequence[str]) -> str:
        """The synthesizer's first message."""
        return f"Goal: {self.goal}\n\n{self._digest(summaries) or prompts.NO_RESEARCH}"

    def _digest(self, summaries: Sequence[str]) -> str:
        """Every brief by name, with one of `summaries` or with what became of it."""
        reports = zip(self.reports, summaries, strict=True)
        sections = [section(task, result, text) for (task, result), text in reports]
        for it in self.dropped:
            sections.append(
                f"## Dropped ({it.worker}): {it.objective}\nWhy: {it.reason}"
            )
        return "\n\n".join(sections)

    def _holes(self) -> Stopped | None:
        """Why a run that has an answer is only partial, if it is."""
        failed = sum(not result.has_report for result in self._results())
        holes = []
        if failed or self.dropped:
            unrun = len(self.dropped)
            holes.append(f"of the briefs, {failed} failed and {unrun} went unrun")
        cut_short = [result for result in self._results() if result.status == "partial"]
        holes += [f"in {result.task_id}, {result.error}" for result in cut_short[:1]]
        return Stopped("partial", "; ".join(holes)) if holes else None

    def _has_report(self) -> bool:
        return any(result.has_report for result in self._results())

    def _results(self) -> list[WorkerResult]:
        return [result for _, result in self.reports]


def section(task: WorkerTask, result: WorkerResult, summary: str) -> str:
    """One report, as the synthesizer or a later brief reads it."""
    lines = [f"## {task.task_id} ({result.worker_id}): {task.brief.objective}"]
    if result.error is not None:
        lines.append(
            f"{'Cut short' if result.has_report else 'Failed'}: {result.error}"
        )
    if summary:
        lines.append(summary)
    if result.citations:
        lines.append(f"Citations: {', '.join(result.citations)}")
    return "\n".join(lines)
