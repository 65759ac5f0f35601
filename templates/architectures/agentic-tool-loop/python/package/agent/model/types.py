"""What a model is, to the loop."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol, Self

from ..budget.usage import Usage
from ..messages import CallResult, Conversation, Reply, results_in, texts_in

OnText = Callable[[str], None]

# A number is the seconds that the server asked us to wait.
Retry = (
    float
    | Literal[
        "never",
        "backoff",
        "reworded",  # The server refused a field, which the next request does without.
        "shortened",  # The request is longer than the model's window.
    ]
)


class Request(NamedTuple):
    role: str
    task_id: str | None
    # The run's goal, for stand-ins. A server is sent only the conversation.
    goal: str
    conversation: Conversation
    # The most tokens that the reply may have.
    allowance: int

    @property
    def texts(self) -> list[str]:
        """All that the model was told in words, without the system prompt."""
        return texts_in(*self.conversation.messages)

    @property
    def results(self) -> list[CallResult]:
        return results_in(*self.conversation.messages)

    def offers(self, tool: str) -> bool:
        return any(it["name"] == tool for it in self.conversation.preamble.tools)


class Response(NamedTuple):
    reply: Reply
    # None if the server gave no figures that can be trusted.
    usage: Usage | None


class ModelError(Exception):
    """A failed attempt. Unless it says what was `billed`, its cost is unknown."""

    def __init__(self, message: str, retry: Retry, billed: Usage | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.retry = retry
        self.billed = billed

    @classmethod
    def free(cls, message: str, retry: Retry) -> Self:
        """The request was refused, or never arrived."""
        return cls(message, retry, Usage())


class Model(Protocol):
    async def send(self, request: Request, on_text: OnText) -> Response:
        """Make exactly one attempt, as the ledger must see each. Raises ModelError."""
        ...
