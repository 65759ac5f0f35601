"""The texts for summarising a conversation that has grown too long.

A history is never edited, since a model's thinking is bound to all that came before it.
It is sent as plain text, and the job goes on in a fresh conversation.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from . import prompts
from .budget.pacing import input_bound
from .constants import LEAST_HISTORY_BYTES, LISTED_WRITE_CHARS, LISTED_WRITES
from .messages import Conversation, Message, Reply
from .text import clip, clip_evenly, largest_fitting, to_json, utf8
from .transcript import Transcript


def request(
    conversation: Conversation, most_bytes: int, fits: Callable[[int], bool]
) -> tuple[Conversation, int]:
    """The request for a summary, and the size of the history in it.

    That is at most `most_bytes`, and as much as `fits` the bound on its input.
    """
    parts = [part for message in conversation.messages for part in _parts_of(message)]
    preamble = replace(conversation.preamble, system=prompts.SUMMARY_SYSTEM, tools=[])

    def request_with(size: int) -> Conversation:
        text = f"{_history(parts, size)}\n\n{prompts.SUMMARY_REQUEST}"
        return Conversation(preamble).saying(text)

    most_bytes = min(most_bytes, _size_of(parts))
    size = largest_fitting(
        most_bytes, lambda size: fits(input_bound(request_with(size)))
    )
    size = max(size, LEAST_HISTORY_BYTES)
    return request_with(size), size


def fresh_input(transcript: Transcript, summary: str) -> str:
    """The first message of the fresh conversation."""
    text = f"{transcript.input}\n\n{prompts.SUMMARY_HEADING}\n{summary}"
    writes = transcript.writes
    if writes:
        text += f"\n\n{prompts.WRITES_HEADING}"
    if len(writes) > LISTED_WRITES:
        text += f"\n- {len(writes) - LISTED_WRITES} earlier ones"
    for _, write in writes[-LISTED_WRITES:]:
        text += f"\n- {clip(write, LISTED_WRITE_CHARS)}"
    return text


def _history(parts: Sequence[str], size: int) -> str:
    """The longest parts are cut first. If there are too many even so, the oldest go."""
    cut = clip_evenly(parts, lambda parts: _size_of(parts) <= size)
    kept = largest_fitting(len(cut), lambda n: _size_of(cut[len(cut) - n :]) <= size)
    return "\n".join(cut[len(cut) - kept :])


def _size_of(parts: Sequence[str]) -> int:
    return sum(len(utf8(part)) + 1 for part in parts)


def _parts_of(message: Message) -> list[str]:
    if isinstance(message, Reply):
        said = [f"Assistant: {message.text}"] if message.text else []
        return said + [
            f"Call: {it.name} {to_json(it.arguments)}" for it in message.calls
        ]
    results = [f"Result: {result.labelled()}" for result in message.results]
    return results + [f"User: {text}" for text in message.texts]
