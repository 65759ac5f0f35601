"""What a kind of worker is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...agent.tools.spec import Tool


@dataclass(frozen=True, kw_only=True)
class Worker:
    name: str
    # Tells the planner which briefs to give this worker.
    purpose: str
    prompt: str
    # None allows every tool that only reads. Tools that write must be listed.
    tools: Sequence[str] | None = None

    @property
    def model_role(self) -> str:
        """Names the worker's model and key settings, and its lines in the trace."""
        return f"{self.name}-worker"

    def allows(self, tool: Tool) -> bool:
        return tool.effect == "read" if self.tools is None else tool.name in self.tools

    def unknown_tool(self, exists: Callable[[str], bool]) -> str | None:
        """The first tool in its list that does not exist."""
        return next((name for name in self.tools or () if not exists(name)), None)
