"""One agent that calls tools in a loop, under a hard token ceiling."""

from .job import Job, JobResult, Status
from .ledger import Ledger, Usage
from .loop import Agent, Session
from .run import Outcome, Run
from .settings import Settings, SettingsError, read_environment
from .single import connect_agent, run_agent
from .tools.spec import ToolArguments, ToolContext, ToolError, ToolOutput, ToolSpec
from .trace import Event, TraceSink, set_trace_sink

__all__ = [
    "Agent",
    "Event",
    "Job",
    "JobResult",
    "Ledger",
    "Outcome",
    "Run",
    "Session",
    "Settings",
    "SettingsError",
    "Status",
    "ToolArguments",
    "ToolContext",
    "ToolError",
    "ToolOutput",
    "ToolSpec",
    "TraceSink",
    "Usage",
    "connect_agent",
    "read_environment",
    "run_agent",
    "set_trace_sink",
]
