from pydantic import Field

from .. import prompts
from .spec import ToolArguments, ToolContext, ToolOutput, ToolSpec


class Arguments(ToolArguments):
    path: str | None = Field(default=None, description="Only under this folder.")


def handle(arguments: Arguments, context: ToolContext) -> ToolOutput:
    workspace = context.workspace
    names = map(
        workspace.name, workspace.files(workspace.locate(arguments.path or "."))
    )
    return ToolOutput.listing(((name, name) for name in names), context.char_limit)


TOOL = ToolSpec(
    name="list_files",
    description=prompts.LIST_FILES_TOOL,
    effect="read",
    arguments=Arguments,
    handler=handle,
    cacheable=True,
)
