import re

from pydantic import Field

from .. import prompts
from ..text import utf8
from .spec import ToolArguments, ToolContext, ToolError, ToolOutput, ToolSpec


class Arguments(ToolArguments):
    name: str = Field(description="A file name, such as findings.md.")
    text: str


def handle(arguments: Arguments, context: ToolContext) -> ToolOutput:
    if not re.fullmatch(r"[^\W_][-\w. ]*", arguments.name):
        raise ToolError(
            "the name must start with a letter or digit, "
            "and hold only those, spaces and - _ ."
        )
    folder, note = context.workspace.root / "notes", f"notes/{arguments.name}"
    if folder.is_symlink():
        raise ToolError("notes/ is a symbolic link")
    try:
        folder.mkdir(exist_ok=True)
        # Fails on anything that is already there, a link included.
        with (folder / arguments.name).open("xb") as file:
            file.write(utf8(arguments.text))
    except OSError as error:
        raise ToolError(f"cannot create {note}: {error.strerror}") from error
    return ToolOutput(f"Saved {note}", sources=[note])


TOOL = ToolSpec(
    name="write_note",
    description=prompts.WRITE_NOTE_TOOL,
    effect="write",
    arguments=Arguments,
    handler=handle,
)
