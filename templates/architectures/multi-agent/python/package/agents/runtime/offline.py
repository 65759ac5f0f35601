"""Stand-ins for the team's models: a brief per key word, and quotes as the answer."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import cycle

from ...agent.model import Reply, Request, Respond, call, offline, say
from ..contracts.role import PLANNER, SYNTHESIZER, worker_role

MOST_BRIEFS = 3


def stand_ins(workers: Sequence[str], fan_out_cap: int) -> dict[str, Respond]:
    return {
        PLANNER: partial(_plan, workers, min(fan_out_cap, MOST_BRIEFS)),
        SYNTHESIZER: _synthesize,
        **{worker_role(name): _work for name in workers},
    }


def _plan(workers: Sequence[str], most: int, request: Request) -> Reply:
    words = offline.key_words(offline.opening_text(request)) or ["readme"]
    tasks = []
    for word, worker in zip(words[:most], cycle(workers)):
        ranked = ", ".join(f'"{w}"' for w in dict.fromkeys([word, *words]))
        objective = f"Search for the first of these, near the others: {ranked}"
        tasks.append(
            {"worker": worker, "objective": objective, "output_format": "Quotes"}
        )
    return call("submit_plan", {"tasks": tasks})


def _work(request: Request) -> Reply:
    words = re.findall(r'"(\w+)"', offline.opening_text(request))
    found = offline.research(request, search_for=words[:1], rank_by=words)
    if isinstance(found, Reply):
        return found
    citations = [quote.path for quote in found]
    return call(
        "submit_report", {"summary": offline.quoted(found), "citations": citations}
    )


def _synthesize(request: Request) -> Reply:
    quotes = re.findall(r'^- ".*\)$', offline.opening_text(request), re.MULTILINE)
    answer = "\n".join(dict.fromkeys(quotes)) or offline.NOTHING_FOUND
    return say(f"{offline.NOTICE}\n\n{answer}")
