from collections.abc import Iterator
from contextlib import suppress
from typing import TextIO

from pydantic import Field

from ..workspace import BLOCK, WorkspaceError
from .spec import ToolArguments, ToolContext, ToolOutput, ToolSpec

MORE = "[cut: search for something more specific]"
EXCERPT_CHARS = 240


class Arguments(ToolArguments):
    query: str = Field(min_length=1)


def search_files(arguments: Arguments, context: ToolContext) -> ToolOutput:
    # The query is never echoed, or a made-up source could be searched into being.
    lines: list[str] = []
    sources: list[str] = []
    room = context.char_limit - len(MORE)
    for name, number, excerpt in _hits(arguments.query.lower(), context):
        line = f"{name}:{number}: {excerpt}"
        room -= len(line) + 1
        if room < 0 and lines:
            lines.append(MORE)
            break
        lines.append(line)
        sources.append(name)
    return ToolOutput("\n".join(lines) or "No matches.", sources)


def _hits(query: str, context: ToolContext) -> Iterator[tuple[str, int, str]]:
    workspace = context.workspace
    for path in workspace.files(workspace.root):
        if context.abandoned.is_set():
            return
        # A file that is binary, unreadable or gone has no matches.
        with suppress(WorkspaceError, OSError), workspace.open_text(path) as file:
            for number, excerpt in _matching_lines(file, query):
                yield workspace.name(path), number, excerpt


def _matching_lines(file: TextIO, query: str) -> Iterator[tuple[int, str]]:
    first, overlap = 1, ""
    while piece := file.read(BLOCK) + file.readline(BLOCK):
        block = overlap + piece
        if query in block.lower():
            for number, line in enumerate(block.split("\n"), first):
                if (column := line.lower().find(query)) >= 0:
                    is_long = len(line) > EXCERPT_CHARS
                    start = max(0, column - EXCERPT_CHARS // 2) if is_long else 0
                    yield number, line[start : start + EXCERPT_CHARS].strip()
        first += block.count("\n")
        # A block ends inside a huge line, and maybe inside a match.
        overlap = block[-len(query) :].rpartition("\n")[2][1:]


TOOL = ToolSpec(
    name="search_files",
    description="Find the lines of the workspace that hold a literal text, any case.",
    effect="read",
    arguments=Arguments,
    handler=search_files,
    cacheable=True,
)
