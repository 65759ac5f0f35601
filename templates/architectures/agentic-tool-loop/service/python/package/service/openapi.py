"""The service's description of itself."""

import json
from pathlib import Path

from pydantic import BaseModel

from ..agent.text import Json
from ..agent.tools.spec import schema_of


def document(result_type: type[BaseModel] | None) -> Json:
    """`openapi.json`, with the schema of the result type in it."""
    whole: Json = json.loads(Path(__file__).with_name("openapi.json").read_bytes())
    if result_type:
        whole["components"]["schemas"]["Result"] = schema_of(result_type)
    return whole
