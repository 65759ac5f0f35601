"""One agent that calls tools in a loop, under a hard ceiling.

`setup`, `prompts`, `sandbox` and `tools/` are yours. To read the machinery, start at
`loop.py`. The page in `docs/architecture/` has the map and the rules.
"""

from . import lifecycle
from .budget.ledger import Ledger
from .budget.usage import Usage
from .environment import Environment, SettingsError, read_environment
from .events import Event, Record
from .job import Job
from .lifecycle import Engine, Run
from .outcome import JobResult, Outcome, Status, Stopped
from .parts import Parts
from .settings import Settings
from .single import Agent, connect_agent, run_agent
from .store import Verdict
from .tools.spec import (
    ToolArguments,
    ToolContext,
    ToolError,
    ToolOutput,
    ToolSpec,
    call_context,
)
from .trace import Sink, set_trace_sink

__all__ = [
    "Agent",
    "Engine",
    "Environment",
    "Event",
    "Job",
    "JobResult",
    "Ledger",
    "Outcome",
    "Parts",
    "Record",
    "Run",
    "Settings",
    "SettingsError",
    "Sink",
    "Status",
    "Stopped",
    "ToolArguments",
    "ToolContext",
    "ToolError",
    "ToolOutput",
    "ToolSpec",
    "Usage",
    "Verdict",
    "call_context",
    "connect_agent",
    "lifecycle",
    "read_environment",
    "run_agent",
    "set_trace_sink",
]
