"""A stand-in for a model: it searches for a goal's key words, reads and quotes.

It goes through the real loop, tools and ledger, and reads no prompt.
"""

import re
from collections.abc import Sequence
from itertools import takewhile, zip_longest
from typing import NamedTuple

from ..constants import COMMON_WORDS
from ..messages import Message, Reply, calls_in, results_in, texts_in
from ..submit import SUBMIT_RESULT
from ..text import clip, utf8
from .sample import sample
from .scripted import deliver
from .types import OnText, Request, Response

BANNER = "Offline run: no model was used."
KEY_WORDS = 3
QUOTES = 2
QUOTE_LINES = 3
QUOTE_CHARS = 400
PROSE = (".md", ".rst", ".txt")


class Offline:
    async def send(self, request: Request, on_text: OnText) -> Response:
        step = research(request, key_words(request.goal))
        if not isinstance(step, Reply):
            step = answer(request, [quote.line for quote in step])
        return deliver(step, request, on_text)


class Quote(NamedTuple):
    # An item of a Markdown list, which ends with the citation.
    line: str
    citation: str


class Hit(NamedTuple):
    path: str
    line: int
    text: str

    def merit(self, words: Sequence[str]) -> tuple[bool, int]:
        """A sentence of prose beats code, a heading or a table. Then words count."""
        text = self.text.lower()
        is_sentence = not text.startswith(("#", "|")) and "?" not in text
        return self.path.endswith(PROSE) and is_sentence, sum(
            it in text for it in words
        )

    def quote(self, page: str | None) -> Quote:
        """The paragraph at the top of `page`, if the file was read from this hit."""
        first, *rest = map(str.strip, (page or self.text).split("\n"))
        further = takewhile(lambda line: line[:1].isalnum(), rest)
        paragraph = [first.removeprefix("- "), *further][:QUOTE_LINES]
        passage, citation = (
            clip(" ".join(paragraph), QUOTE_CHARS),
            f"{self.path}:{self.line}",
        )
        return Quote(f'- "{passage}" [{citation}]', citation)


def key_words(goal: str) -> list[str]:
    """The longest uncommon words of `goal`, or the goal itself if it has none."""
    common = " ".join(COMMON_WORDS).split()
    words = dict.fromkeys(re.findall(r"[^\W_]+", goal.lower()))
    telling = [word for word in words if len(utf8(word)) >= 3 and word not in common]
    telling.sort(key=lambda word: len(utf8(word)), reverse=True)
    return telling[:KEY_WORDS] or [goal.lower().strip()]


def research(request: Request, queries: Sequence[str]) -> Reply | list[Quote]:
    """Search for `queries`, then read at the lines that suit the goal, then quote."""
    messages = _since_goal(request)
    # Any text after the input is the notice that this turn is the last.
    has_time = len(texts_in(*messages)) == 1
    called = {call.name for call in calls_in(*messages)}

    def should_call(name: str) -> bool:
        return has_time and request.offers(name) and name not in called

    if should_call("search_files"):
        return Reply.calling(*(("search_files", {"query": it}) for it in queries))
    hits = _best_hits(messages, request.goal)
    if should_call("read_file") and hits:
        places = ({"path": hit.path, "start_line": hit.line} for hit in hits)
        return Reply.calling(*(("read_file", place) for place in places))
    pages = _results_of(messages, "read_file")
    return [hit.quote(page) for hit, page in zip_longest(hits, pages) if hit]


def answer(request: Request, quotes: Sequence[str]) -> Reply:
    """The quotes as an answer, inside a result if one is asked for."""
    text = f"{BANNER} Nothing in the workspace matches the goal's key words."
    if quotes:
        listed = "\n".join(quotes)
        text = f"{BANNER} These passages match the goal's key words:\n\n{listed}"
    for tool in request.conversation.preamble.tools:
        if tool["name"] == SUBMIT_RESULT:
            return Reply.calling((SUBMIT_RESULT, sample(tool["input_schema"], text)))
    return Reply.saying(text)


def _since_goal(request: Request) -> Sequence[Message]:
    """In a follow-up, the earlier runs' messages come first."""
    messages = request.conversation.messages
    for position in reversed(range(len(messages))):
        if any(text.endswith(request.goal) for text in texts_in(messages[position])):
            return messages[position:]
    return messages


def _best_hits(messages: Sequence[Message], goal: str) -> list[Hit]:
    """The best line of each of the best files. The goal's own question is no answer."""
    found = "\n".join(filter(None, _results_of(messages, "search_files")))
    hits = [
        Hit(path, int(line), text)
        for path, line, text in re.findall(
            r"^(.+?):([0-9]+): (.*)$", found, re.MULTILINE
        )
        if not (goal.endswith("?") and goal in text)
    ]
    words = key_words(goal)
    best: dict[str, Hit] = {}
    for hit in sorted(hits, key=lambda hit: hit.merit(words), reverse=True):
        best.setdefault(hit.path, hit)
    return list(best.values())[:QUOTES]


def _results_of(messages: Sequence[Message], tool: str) -> list[str | None]:
    """What each call of `tool` returned, or None where it failed."""
    pairs = zip(calls_in(*messages), results_in(*messages[1:]), strict=False)
    return [None if it.is_error else it.text for call, it in pairs if call.name == tool]
