from collections.abc import Sequence
from dataclasses import dataclass

from ...agent.tools.spec import Tool

PLANNER = "lead-planner"
SYNTHESIZER = "lead-synthesizer"


def worker_role(name: str) -> str:
    """What a worker is called in the trace and in its model and key settings."""
    return f"{name}-worker"


@dataclass(frozen=True, kw_only=True)
class Worker:
    name: str
    # Tells the planner which briefs to give this worker.
    purpose: str
    prompt: str
    # None allows every tool that only reads. Tools that write must be listed.
    tools: Sequence[str] | None = None

    def allows(self, tool: Tool) -> bool:
        return tool.effect == "read" if self.tools is None else tool.name in self.tools
