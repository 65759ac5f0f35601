"""The approval policy: every call of a tool that writes passes through `decide`.

It may also answer "ask", to have a person decide: at the terminal, or later with
`approve` or `deny`. `call_context()`, from `.tools.spec`, gives it the run, the account
and the services.
"""

from collections.abc import Awaitable, Callable

from .settings import SandboxMode
from .text import Json

Policy = Callable[[str, Json, SandboxMode], Awaitable[SandboxMode]]


async def decide(tool: str, arguments: Json, mode: SandboxMode) -> SandboxMode:
    """Answer "allow", "dry-run" or "deny" for one call, whose arguments are valid.

    This policy follows the setting. Yours can look at the tool and its arguments,
    or ask a person: the wait does not count against the tool's time-out.
    """
    return mode
