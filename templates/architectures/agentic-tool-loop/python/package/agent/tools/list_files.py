from pydantic import Field

from .spec import ToolArguments, ToolContext, ToolOutput, ToolSpec

MORE = "[cut: list a subfolder to see more]"


class Arguments(ToolArguments):
    path: str = Field(".", description="A folder in the workspace")


def list_files(arguments: Arguments, context: ToolContext) -> ToolOutput:
    workspace = context.workspace
    names: list[str] = []
    room = context.char_limit - len(MORE)
    for path in workspace.files(workspace.locate(arguments.path)):
        name = workspace.name(path)
        room -= len(name) + 1
        if room < 0:
            return ToolOutput("\n".join([*names, MORE]), names)
        names.append(name)
    return ToolOutput("\n".join(names) or "No files.", names)


TOOL = ToolSpec(
    name="list_files",
    description="List the files in the workspace, or below one of its folders.",
    effect="read",
    arguments=Arguments,
    handler=list_files,
    cacheable=True,
)
