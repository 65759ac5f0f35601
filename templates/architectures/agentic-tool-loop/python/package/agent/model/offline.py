"""The stand-in for a model: it searches for key words, reads and quotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..text import clip
from .function import call, say
from .types import Reply, Request, UserMessage

NOTICE = "Offline run: no model was used."
NOTHING_FOUND = "Nothing in the workspace matches the key words."
MOST_KEY_WORDS = 4
MOST_QUOTES = 3
QUOTE_CHARS = 300
FILLER = (
    "about and any are but can could did does explain for from has have how into its "
    "not should tell than that the their them then there these they this use used was "
    "were what when where which who why will with would you your"
)
HIT = re.compile(r"^(.+?):(\d+): (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Quote:
    path: str
    line: int
    text: str

    def __str__(self) -> str:
        text = " ".join(clip(self.text, QUOTE_CHARS).split())
        return f'- "{text}" ({self.path}:{self.line})'


def answer_from_files(request: Request) -> Reply:
    words = key_words(opening_text(request))
    found = research(request, search_for=words, rank_by=words)
    if isinstance(found, Reply):
        return found
    return say(f"{NOTICE}\n\n{quoted(found)}")


def opening_text(request: Request) -> str:
    """The goal or the brief, less a last-turn notice that may follow it."""
    opening = request.messages[0].text
    return opening.partition("\n\nThis is your last turn.")[0]


def key_words(text: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"\w+", text.lower()))
    telling = [word for word in words if len(word) > 2 and word not in FILLER.split()]
    return (telling or list(words))[:MOST_KEY_WORDS]


def quoted(quotes: Sequence[Quote]) -> str:
    return "\n".join(map(str, quotes)) or NOTHING_FOUND


def research(
    request: Request, *, search_for: Sequence[str], rank_by: Sequence[str]
) -> Reply | list[Quote]:
    """The next calls to make, or the quotes once there are none."""
    messages = [m for m in request.messages if isinstance(m, UserMessage)]
    tools = {tool.name for tool in request.tools}
    if len(messages) == 1:
        if not search_for or "search_files" not in tools:
            return []
        return call("search_files", *({"query": word} for word in search_for))

    hits = _best_hits(messages[1], rank_by)
    if len(messages) == 2:
        # Text after the results is the notice that this turn is the last.
        if not hits or "read_file" not in tools or messages[1].text:
            return hits
        reads = ({"path": hit.path, "start_line": hit.line} for hit in hits)
        return call("read_file", *reads)
    return [
        hit if read.is_error else Quote(hit.path, hit.line, _paragraph(read.text))
        for hit, read in zip(hits, messages[2].results, strict=True)
    ]


def _best_hits(searches: UserMessage, words: Sequence[str]) -> list[Quote]:
    """The best line of each of the best files: more key words, and prose first."""
    hits = [
        Quote(path, int(line), text)
        for result in searches.results
        if not result.is_error
        for path, line, text in HIT.findall(result.text)
    ]

    def score(hit: Quote) -> tuple[int, bool]:
        matches = sum(word in hit.text.lower() for word in words)
        return matches, hit.path.endswith((".md", ".rst", ".txt"))

    best: dict[str, Quote] = {}
    for hit in sorted(hits, key=score, reverse=True):
        best.setdefault(hit.path, hit)
    return list(best.values())[:MOST_QUOTES]


def _paragraph(text: str) -> str:
    return re.split(r"\n\s*\n", text, maxsplit=1)[0]
