"""The offline stand-in, in each role of a team: one brief per key word of the goal."""

from collections.abc import Sequence
from itertools import cycle

from ...agent.model import Reply, Request, Response, offline
from ...agent.model.scripted import deliver
from ...agent.model.types import OnText
from ..config import PLANNER_ROLE, SYNTHESIZER_ROLE
from ..contracts.result import SUBMIT_REPORT
from ..contracts.task import SUBMIT_PLAN, Brief, task_id


class OfflineTeam:
    def __init__(self, workers: Sequence[str], most_briefs: int) -> None:
        self._workers = workers
        self._most_briefs = most_briefs

    async def send(self, request: Request, on_text: OnText) -> Response:
        leads = {PLANNER_ROLE: self._plan, SYNTHESIZER_ROLE: _synthesize}
        return deliver(leads.get(request.role, _work)(request), request, on_text)

    def _plan(self, request: Request) -> Reply:
        words = offline.key_words(request.goal)[: self._most_briefs]
        tasks = [
            Brief(
                worker=worker,
                objective=f"Search for the word {word}.",
                output_format="A list of quotations.",
            ).model_dump()
            for word, worker in zip(words, cycle(self._workers))
        ]
        return Reply.calling((SUBMIT_PLAN, {"tasks": tasks}))


def _work(request: Request) -> Reply:
    words = enumerate(offline.key_words(request.goal), start=1)
    own = [word for number, word in words if request.task_id == task_id(number)]
    step = offline.research(request, own)
    if isinstance(step, Reply):
        return step
    summary = "\n".join(quote.line for quote in step) or "Nothing found."
    citations = [quote.citation for quote in step]
    return Reply.calling((SUBMIT_REPORT, {"summary": summary, "citations": citations}))


def _synthesize(request: Request) -> Reply:
    # A follow-up's input begins with the earlier answers. The reports follow the goal.
    reports = request.texts[0].rpartition(f"{request.goal}\n\n## ")[2]
    quotes = dict.fromkeys(it for it in reports.split("\n") if it.startswith('- "'))
    return offline.answer(request, list(quotes))
