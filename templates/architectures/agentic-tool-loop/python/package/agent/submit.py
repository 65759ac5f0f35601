"""Tools that end a job by handing in data: a result, a plan or a report."""

from collections.abc import Callable
from typing import NamedTuple

from pydantic import BaseModel

from . import prompts
from .environment import SettingsError
from .text import Json
from .tools.spec import parse_arguments, schema_of

SUBMIT_RESULT = "submit_result"


class Submit(NamedTuple):
    name: str
    description: str
    schema: Json
    # Raises ToolError to refuse arguments. The model is told why, and may try again.
    check: Callable[[Json], object]


def submit_result(result_type: type[BaseModel]) -> Submit:
    schema = schema_of(result_type)
    if schema.get("type") != "object":
        raise SettingsError("the result type must have named fields")

    def check(arguments: Json) -> BaseModel:
        return parse_arguments(result_type, arguments)

    return Submit(SUBMIT_RESULT, prompts.SUBMIT_RESULT_TOOL, schema, check)
