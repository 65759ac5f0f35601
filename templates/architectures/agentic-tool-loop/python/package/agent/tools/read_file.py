from typing import TextIO

from pydantic import Field

from ..workspace import BLOCK
from .spec import ToolArguments, ToolContext, ToolError, ToolOutput, ToolSpec

MORE = "\n[cut: go on with start_line {}]"


class Arguments(ToolArguments):
    path: str
    start_line: int = Field(1, ge=1)


def read_file(arguments: Arguments, context: ToolContext) -> ToolOutput:
    workspace, start = context.workspace, arguments.start_line
    path = workspace.locate(arguments.path)
    with workspace.open_text(path) as file:
        _skip_lines(file, start - 1)
        text = file.read(context.char_limit + 1)
    if not text and start > 1:
        raise ToolError(f"{arguments.path} has fewer than {start} lines")
    if len(text) > context.char_limit:
        marker_size = len(MORE.format(start + context.char_limit))
        text = text[: max(0, context.char_limit - marker_size)]
        text = text.rpartition("\n")[0] or text
        text += MORE.format(start + text.count("\n") + 1)
    return ToolOutput(text, [workspace.name(path)])


def _skip_lines(file: TextIO, count: int) -> None:
    while count and (piece := file.readline(BLOCK)):
        count -= piece.endswith("\n")


TOOL = ToolSpec(
    name="read_file",
    description="Read a text file in the workspace.",
    effect="read",
    arguments=Arguments,
    handler=read_file,
    cacheable=True,
)
