from datetime import UTC, datetime

from .spec import ToolArguments, ToolContext, ToolSpec


async def current_time(arguments: ToolArguments, context: ToolContext) -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


TOOL = ToolSpec(
    name="current_time",
    description="The current date and time in UTC.",
    effect="read",
    arguments=ToolArguments,
    handler=current_time,
)
