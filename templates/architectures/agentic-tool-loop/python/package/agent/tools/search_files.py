import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from .. import prompts
from ..text import clip, utf8
from ..text_file import UTF16, NotTextError, read_blocks
from .spec import ToolArguments, ToolContext, ToolError, ToolOutput, ToolSpec

# How much of a long line is shown, and how much of that may come before the match.
EXCERPT_CHARS = 240
LEAD_IN_BYTES = 120


class Arguments(ToolArguments):
    query: str = Field(description="Literal text, not a pattern.")


def handle(arguments: Arguments, context: ToolContext) -> ToolOutput:
    if not arguments.query.strip():
        raise ToolError("the query is empty")
    return ToolOutput.listing(_lines(arguments.query, context), context.char_limit)


def _lines(query: str, context: ToolContext) -> Iterator[tuple[str, str]]:
    workspace = context.workspace
    for path in workspace.files(workspace.root):
        if context.abandoned.is_set():
            return
        try:
            hits = _search(path, query, context)
        except (OSError, NotTextError) as error:
            # Other such files have no matches, but this one may well hold the text.
            if str(error) == UTF16:
                yield "", f"[skipped {workspace.name(path)}: {UTF16}]"
            continue
        name = workspace.name(path) if hits else ""
        yield from ((name, f"{name}:{hit}") for hit in hits)


def _search(path: Path, query: str, context: ToolContext) -> list[str]:
    """`line: text` for each match, until they fill a result."""
    hits: dict[int, str] = {}
    folded, size = query.casefold(), 0
    # In another case a letter can take three times the bytes.
    for first, block in read_blocks(path, overlap=3 * len(utf8(query))):
        text = block.decode(errors="replace")
        if folded not in text.casefold():
            continue
        for number, line in enumerate(text.split("\n"), first):
            if number in hits or folded not in line.casefold():
                continue
            # Searched again, or else a secret could be guessed a letter at a time.
            line = context.secrets.hide(line)
            if found := re.search(re.escape(query), line, re.IGNORECASE):
                hits[number] = f"{number}: {_excerpt(line, found.start())}"
                size += len(hits[number])
            if size > context.char_limit:
                return list(hits.values())
    return list(hits.values())


def _excerpt(line: str, found_at: int) -> str:
    if len(utf8(line)) > EXCERPT_CHARS:
        # The lead-in may start inside a character.
        lead_in = utf8(line[:found_at])[-LEAD_IN_BYTES:].decode(errors="ignore")
        line = lead_in + line[found_at:]
    return clip(line.strip(), EXCERPT_CHARS)


TOOL = ToolSpec(
    name="search_files",
    description=prompts.SEARCH_FILES_TOOL,
    effect="read",
    arguments=Arguments,
    handler=handle,
    cacheable=True,
)
