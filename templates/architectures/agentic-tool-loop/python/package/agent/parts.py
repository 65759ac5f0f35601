"""The parts that `setup` names. A test or a host program can replace any of them."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from pydantic import BaseModel

from .constants import UNSEEN_FILES
from .events import Record
from .model.types import Model
from .outcome import Pending
from .run import HeldRun
from .sandbox import Policy
from .secrets import Secrets
from .settings import SandboxMode, Settings
from .store import Database, Store, Verdict
from .text import Json
from .tools.spec import Services, Tool
from .trace import Sink

# Asks a person at once. With None for an answer, the run pauses.
Approver = Callable[[Pending], Awaitable[Verdict | None]]
# Connects to the database at a URL. It is called in a thread, so it may block.
Driver = Callable[[str], Database]


class ToolSource(Protocol):
    """Tools that exist only while a run does, such as those of a server."""

    def check(self) -> None:
        """Raise SettingsError for a fault in its settings, before any run."""

    def open(self, run: HeldRun) -> AbstractAsyncContextManager[Sequence[Tool]]:
        """To end the run instead, raise `Stopped` on entering."""
        ...

    def may_offer(self, name: str) -> bool:
        """Whether it could have this tool, as far as can be told before it is open."""
        ...


async def _refuse(tool: str, arguments: Json, mode: SandboxMode) -> SandboxMode:
    return "deny"


class Parts:
    """At first there are no tools, and a policy that refuses every write."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tools: list[Tool] = []
        # Further tools, which are fetched anew for each run.
        self.tool_sources: list[ToolSource] = []
        # Decides on each write.
        self.policy: Policy = _refuse
        self.approver: Approver | None = None
        # Your own objects, such as a pool of connections, for tools and the policy.
        self.services = Services()
        # With one, a run ends by handing in data, which the outcome has as `result`.
        self.result_type: type[BaseModel] | None = None
        # Each is given every event of every run.
        self.sinks: list[Sink] = []
        # Each is called when this process takes a run, with the run's journal so far.
        # Its sink lasts until the run is let go.
        self.run_sinks: list[Callable[[Parts, Sequence[Record]], Sink]] = []
        # What the file tools do not see, in the syntax of .gitignore. Later lines win.
        self.unseen_files = list(UNSEEN_FILES)
        # What is kept out of every tool result.
        self.secrets = Secrets(settings.environment)
        # Your own settings under `AGENT_` or `AGENTS_`, without the project's prefix.
        self.own_settings: list[str] = []
        # In place of the configured servers.
        self.model: Model | None = None
        # In place of the configured store. Whoever opened it closes it.
        self.store: Store | None = None
        # What opens a store that is named by a URL, for each scheme.
        self.drivers: dict[str, Driver] = {}
        # Makes a web page of one run, for `show --html`.
        self.page: Callable[[Json | None], str] | None = None
        # Called when the agent or team is closed, for sinks that hold something back.
        self.on_exit: list[Callable[[], object]] = []

    def may_offer(self, name: str) -> bool:
        """Whether a run could have a tool of this name."""
        is_own = any(tool.name == name for tool in self.tools)
        return is_own or any(source.may_offer(name) for source in self.tool_sources)
