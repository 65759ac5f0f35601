from pydantic import Field

from .. import prompts
from ..text_file import read_blocks
from .spec import ToolArguments, ToolContext, ToolError, ToolOutput, ToolSpec

# Room for the line that says where to read on.
NOTE_CHARS = 80


class Arguments(ToolArguments):
    path: str
    start_line: int | None = Field(default=None, ge=1)
    start_column: int | None = Field(default=None, ge=1)


def handle(arguments: Arguments, context: ToolContext) -> ToolOutput:
    path = context.workspace.locate(arguments.path)
    start, skipped = arguments.start_line or 1, (arguments.start_column or 1) - 1

    read = bytearray()
    for first, block in read_blocks(path):
        unwanted = max(0, start - first)
        if unwanted <= block.count(b"\n"):
            read += block.split(b"\n", unwanted)[-1]
        # A character takes up to four bytes.
        if len(read) // 4 > context.char_limit + skipped or context.abandoned.is_set():
            break
    if start > 1 and not read:
        raise ToolError(f"there is no line {start}")

    text = context.secrets.hide(read.decode(errors="replace"))
    skipped = len(text[:skipped].partition("\n")[0])
    page = _page(text[skipped:], start, skipped, context.char_limit)
    return ToolOutput(page, sources=[context.workspace.name(path), arguments.path])


def _page(text: str, start: int, skipped: int, limit: int) -> str:
    """All of `text` if it fits, else its beginning and the place at which to go on."""
    if len(text) <= limit or limit <= NOTE_CHARS:
        return text
    shown = text[: limit - NOTE_CHARS]
    if lines := shown.count("\n"):
        place = str(start + lines)
    else:
        place = f"{start} and start_column {skipped + len(shown) + 1}"
    return f"{shown}\n[cut: go on with start_line {place}]"


TOOL = ToolSpec(
    name="read_file",
    description=prompts.READ_FILE_TOOL,
    effect="read",
    arguments=Arguments,
    handler=handle,
    cacheable=True,
)
