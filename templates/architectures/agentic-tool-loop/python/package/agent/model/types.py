"""What the loop knows of a model, whichever protocol it speaks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..ledger import Usage
from ..text import Json
from ..tools.spec import Tool, ToolCall, ToolResult

Stop = Literal["done", "paused", "cut-off", "failed"]


@dataclass(frozen=True)
class UserMessage:
    """Results, then text. With neither, the history is sent again as it is."""

    text: str = ""
    results: Sequence[ToolResult] = ()


@dataclass(frozen=True, kw_only=True)
class Reply:
    text: str = ""
    calls: Sequence[ToolCall] = ()
    stop: Stop = "done"
    # The provider's own word for `stop`.
    stop_reason: str = "done"
    # None when the server gave no figures that can be believed.
    usage: Usage | None = None
    # The message as it goes back to the provider.
    wire: Json = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not self.calls and not self.text.strip()


Message = UserMessage | Reply


@dataclass(frozen=True)
class Request:
    system: str
    tools: Sequence[Tool]
    messages: Sequence[Message]
    # The most output tokens that the reply may have.
    allowance: int


class ModelError(Exception):
    """A failed attempt. Unless it `was_free`, its cost is unknown."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        was_free: bool = False,
        retryable: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.was_free = was_free
        self.retryable = retryable
        self.retry_after = retry_after
        # Set by a model that has learned from this error to ask differently.
        self.request_was_adapted = False


class Model(ABC):
    @abstractmethod
    def encode_user(self, message: UserMessage) -> list[Json]: ...

    @abstractmethod
    def body(self, request: Request) -> Json:
        """The request as it is sent. Its size is what the ledger reserves by."""

    @abstractmethod
    async def complete(self, request: Request) -> Reply:
        """Make exactly one attempt, as the ledger must see each. Raises ModelError."""

    def encode(self, *messages: Message) -> list[Json]:
        wire = []
        for message in messages:
            if isinstance(message, Reply):
                wire.append(message.wire)
            elif message.text or message.results:
                wire += self.encode_user(message)
        return wire
