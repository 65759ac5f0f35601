"""Reads mcp.json, which has the usual `mcpServers` shape plus `readOnly`."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from ..settings import Settings, SettingsError
from ..text import list_problems
from ..trace import keep_secret

VARIABLE = re.compile(r"\$\{([^}]*)\}")


def _expand(text: str, info: ValidationInfo) -> str:
    def value_of(match: re.Match[str]) -> str:
        assert isinstance(info.context, Settings)
        value = info.context.pass_on(match[1])
        keep_secret(value)
        return value

    return VARIABLE.sub(value_of, text)


Expanded = Annotated[str, AfterValidator(_expand)]
ServerName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,32}$")]


class Server(BaseModel, extra="forbid", strict=True, defer_build=True):
    type: Literal["stdio", "http", "streamable-http"] | None = None
    command: str = ""
    args: list[Expanded] = []
    env: dict[str, Expanded] = Field({}, repr=False)
    url: Expanded = ""
    headers: dict[str, Expanded] = Field({}, repr=False)
    # The owner's word. What a server says of its own tools is not trusted.
    read_only: bool | list[str] = Field(False, alias="readOnly")

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        is_local = self.command or self.args or self.env or self.type == "stdio"
        is_remote = self.url or self.headers or self.type not in (None, "stdio")
        if not (self.command or self.url) or (is_local and is_remote):
            raise ValueError("give either command, args and env, or url and headers")
        return self

    def only_reads(self, tool: str) -> bool:
        if isinstance(self.read_only, bool):
            return self.read_only
        return tool in self.read_only


class ServerList(BaseModel, defer_build=True):
    servers: dict[ServerName, Server] = Field(alias="mcpServers")


def read_servers(settings: Settings) -> dict[str, Server]:
    if (path := settings.mcp_config) is None:
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
        return ServerList.model_validate_json(text, context=settings).servers
    except ValidationError as error:
        raise SettingsError(f"{path}: {list_problems(error)}") from None
    except (OSError, UnicodeError, SettingsError) as error:
        raise SettingsError(f"{path}: {error}") from None
