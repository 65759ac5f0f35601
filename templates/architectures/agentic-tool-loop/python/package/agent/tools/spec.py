"""What a tool is, and what goes into and comes out of one."""

import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    contextmanager,
)
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field
from functools import cache, cached_property
from typing import Any, Generic, Literal, Protocol, Self, TypeVar

from pydantic import BaseModel, ValidationError

from ..secrets import Secrets
from ..settings import Settings
from ..text import Json, json_utf8, list_problems
from ..workspace import Workspace

Arguments = TypeVar("Arguments")
Parsed_co = TypeVar("Parsed_co", covariant=True)
Model = TypeVar("Model", bound=BaseModel)
Service = TypeVar("Service")

Opener = Callable[[], AbstractContextManager[Any] | AbstractAsyncContextManager[Any]]


class ToolError(Exception):
    """A failure to tell the model about. Any other exception reaches it too."""


class Schema(Protocol[Parsed_co]):
    """One schema, which is both shown to the model and used to validate."""

    def json_schema(self) -> Json: ...

    def parse(self, arguments: Json) -> Parsed_co:
        """Raises ToolError for arguments that do not fit."""
        ...


class ToolArguments(BaseModel, extra="forbid", strict=True, defer_build=True):
    @classmethod
    def json_schema(cls) -> Json:
        return schema_of(cls)

    @classmethod
    def parse(cls, arguments: Json) -> Self:
        return parse_arguments(cls, arguments)


class Services:
    """Objects for tools and the policy, which ask for them by type."""

    def __init__(self) -> None:
        self._objects: list[object] = []
        self._openers: list[Opener] = []

    def add(self, service: object) -> None:
        """It wins over those of its type that were added earlier, or are opened."""
        self._objects.insert(0, service)

    def open(self, opener: Opener) -> None:
        """Add what a plain or async context manager yields, while an agent is open."""
        self._openers.append(opener)

    def get(self, kind: type[Service]) -> Service:
        for service in self._objects:
            if isinstance(service, kind):
                return service
        raise ToolError(f"setup has no service of the type {kind.__name__}")

    async def opened_on(self, stack: AsyncExitStack) -> "Services":
        """These services with every one open, until `stack` is closed."""
        opened = Services()
        opened._objects += self._objects
        for opener in self._openers:
            manager = opener()
            if isinstance(manager, AbstractAsyncContextManager):
                opened._objects.append(await stack.enter_async_context(manager))
            else:
                opened._objects.append(stack.enter_context(manager))
        return opened


@dataclass(frozen=True)
class ToolContext:
    workspace: Workspace
    # Longer output is cut, so there is no use in producing it.
    char_limit: int
    # Set once nobody waits for the call. A thread cannot be stopped from outside.
    abandoned: threading.Event = field(default_factory=threading.Event)
    _: KW_ONLY
    run_id: str = ""
    # In a team, the brief that is being worked on.
    task_id: str | None = None
    account: str | None = None
    # Unique among all runs and the same after a resume, as an idempotency key is.
    call_id: str = ""
    settings: Settings = field(default_factory=Settings)
    services: Services = field(default_factory=Services)
    secrets: Secrets = field(default_factory=Secrets)

    def service(self, kind: type[Service]) -> Service:
        """The object of this type that `setup` put among the services."""
        return self.services.get(kind)


_current_call: ContextVar[ToolContext] = ContextVar("current_call")


def call_context() -> ToolContext:
    """The context of the call that the policy is deciding on, or that is running."""
    return _current_call.get()


@contextmanager
def within_call(context: ToolContext) -> Iterator[None]:
    """Have `call_context` give `context`. A test of a policy can use this too."""
    token = _current_call.set(context)
    try:
        yield
    finally:
        _current_call.reset(token)


@dataclass(frozen=True)
class ToolOutput:
    text: str
    # What a report may cite. With None, it may cite any whole word of the text.
    sources: Sequence[str] | None = None

    @classmethod
    def listing(cls, lines: Iterable[tuple[str, str]], limit: int) -> Self:
        """As many `(source, line)` pairs as fit in `limit`. The rest are never made."""
        more = "[cut: there is more]"
        shown: list[str] = []
        sources: list[str] = []
        size = len(more)
        for source, line in lines:
            size += len(line) + 1
            if size > limit and shown:
                shown.append(more)
                break
            shown.append(line)
            if source and sources[-1:] != [source]:
                sources.append(source)
        return cls("\n".join(shown or ["Nothing found."]), sources)


@dataclass(frozen=True, kw_only=True)
class ToolSpec(Generic[Arguments]):
    """A plain handler runs in a thread of its own; an `async` one must not block."""

    name: str
    description: str
    effect: Literal["read", "write"]
    arguments: Schema[Arguments]
    handler: Callable[
        [Arguments, ToolContext], str | ToolOutput | Awaitable[str | ToolOutput]
    ]
    # Whether equal calls in a run may share one result, until the next write.
    cacheable: bool = False

    @cached_property
    def schema(self) -> Json:
        return self.arguments.json_schema()


Tool = ToolSpec[Any]


def parse_arguments(model: type[Model], arguments: object) -> Model:
    try:
        # As JSON, where strict mode still takes a string for a date or an enum.
        return model.model_validate_json(json_utf8(arguments), strict=True)
    except ValidationError as error:
        raise ToolError(f"invalid arguments: {list_problems(error)}") from None


@cache
def schema_of(model: type[BaseModel]) -> Json:
    """What a model is shown of a type. It reads the descriptions of the fields."""
    schema = model.model_json_schema()
    lean = _lean(schema, schema.get("$defs", {}))
    lean.pop("description", None)
    # Some servers refuse an object schema that lacks this.
    lean.setdefault("properties", {})
    return lean


def _lean(schema: Json, definitions: Json) -> Json:
    """Inline references, and drop what tells nothing: each turn pays for a schema."""
    match schema:
        # A field that may be left out need not also be offered as null.
        case {"anyOf": [given, {"type": "null"}], "default": None, **rest}:
            schema = {**given, **rest}
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        if name not in definitions:
            raise TypeError(f"{name} contains itself, which tool arguments may not")
        schema = {**definitions[name], **schema}
        definitions = {key: value for key, value in definitions.items() if key != name}
    lean: Json = {}
    for key, value in schema.items():
        match key, value:
            case ("title" | "$ref" | "$defs" | "discriminator", _) | (
                "default",
                None | [],
            ):
                pass
            case "properties" | "patternProperties", _:
                lean[key] = {n: _lean(part, definitions) for n, part in value.items()}
            case "anyOf" | "oneOf" | "allOf" | "prefixItems", _:
                lean[key] = [_lean(part, definitions) for part in value]
            case "items" | "additionalProperties" | "propertyNames", dict():
                lean[key] = _lean(value, definitions)
            case _:
                lean[key] = value
    return lean
