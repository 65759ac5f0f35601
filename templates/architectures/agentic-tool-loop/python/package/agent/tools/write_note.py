from pydantic import Field

from .spec import ToolArguments, ToolContext, ToolError, ToolOutput, ToolSpec


class Arguments(ToolArguments):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=100)
    text: str


def write_note(arguments: Arguments, context: ToolContext) -> ToolOutput:
    folder = context.workspace.root / "notes"
    if folder.is_symlink():
        raise ToolError("notes is a link, and links are not followed")
    folder.mkdir(exist_ok=True)
    path = folder / arguments.name
    if not path.suffix:
        path = path.with_name(f"{path.name}.md")
    name = context.workspace.name(path)
    try:
        # Exclusive creation fails on a link too, even on one that leads nowhere.
        with path.open("x", encoding="utf-8", newline="") as file:
            file.write(arguments.text)
    except FileExistsError:
        raise ToolError(f"{name} already exists") from None
    return ToolOutput(f"Created {name}", [name])


TOOL = ToolSpec(
    name="write_note",
    description="Create a new file in the folder notes.",
    effect="write",
    arguments=Arguments,
    handler=write_note,
)
