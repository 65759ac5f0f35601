"""What a tool is, and what goes into and comes out of one."""

import threading
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, Protocol, Self, TypeVar

from pydantic import BaseModel

from ..text import Json, to_json
from ..workspace import Workspace

Arguments = TypeVar("Arguments")
Parsed_co = TypeVar("Parsed_co", covariant=True)


class ToolError(Exception):
    """A failure to tell the model about. Any other exception reaches it too."""


class Schema(Protocol[Parsed_co]):
    """One schema, which is both shown to the model and used to validate."""

    def json_schema(self) -> Json: ...

    def parse(self, arguments: Json) -> Parsed_co: ...


class ToolArguments(BaseModel, extra="forbid", strict=True):
    @classmethod
    def json_schema(cls) -> Json:
        schema = cls.model_json_schema()
        return _lean(schema, schema.get("$defs", {}))

    @classmethod
    def parse(cls, arguments: Json) -> Self:
        # As JSON, where strict mode still takes a string for a date or an enum.
        return cls.model_validate_json(to_json(arguments))


@dataclass(frozen=True)
class ToolContext:
    workspace: Workspace
    # Longer output is cut, so there is no use in producing it.
    char_limit: int
    # Set once nobody waits for the call. A thread cannot be stopped from outside.
    abandoned: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class ToolOutput:
    text: str
    # What a report may cite. With None, it may cite any whole word of the text.
    sources: Sequence[str] | None = None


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


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json
    # Why the call must not run: it was cut off, or its arguments are broken.
    problem: str | None = None


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    text: str
    is_error: bool = False
    sources: Sequence[str] | None = None


def _lean(schema: Json, definitions: Json) -> Json:
    """Inline references and drop titles: a schema is paid for on every turn."""
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        if name not in definitions:
            raise TypeError(f"{name} contains itself, which tool arguments may not")
        schema = {**definitions[name], **schema}
        definitions = {key: value for key, value in definitions.items() if key != name}
    lean: Json = {}
    for key, value in schema.items():
        match key, value:
            case "title" | "$ref" | "$defs" | "discriminator", _:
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
