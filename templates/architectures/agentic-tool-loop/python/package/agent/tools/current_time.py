from datetime import UTC, datetime

from .. import prompts
from .spec import ToolArguments, ToolContext, ToolSpec


class Arguments(ToolArguments):
    pass


async def handle(arguments: Arguments, context: ToolContext) -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


TOOL = ToolSpec(
    name="current_time",
    description=prompts.CURRENT_TIME_TOOL,
    effect="read",
    arguments=Arguments,
    handler=handle,
)
