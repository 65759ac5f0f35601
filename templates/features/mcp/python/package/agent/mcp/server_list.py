"""Reads mcp.json."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from ..constants import LEAST_KEY_CHARS
from ..endpoints import is_key_variable
from ..environment import Environment, SettingsError, project_folder, variable
from ..text import list_problems
from .constants import INHERITED, INHERITED_ON_WINDOWS, LEAST_MILLISECONDS, SECRET_WORDS

SETTING = "AGENT_MCP_CONFIG"


@dataclass(frozen=True, repr=False)
class Program:
    command: str
    args: list[str]
    env: dict[str, str]
    folder: Path


@dataclass(frozen=True, repr=False)
class Remote:
    url: str
    headers: dict[str, str]


@dataclass(frozen=True)
class Server:
    name: str
    transport: Program | Remote
    # The server's own names of the tools to offer. With None, all are.
    tools: list[str] | None
    # The owner's word on which tools only read. A server's own hints are not trusted.
    read_only: bool | list[str]
    timeout_seconds: float | None


@dataclass(repr=False)
class ServerList:
    # In the order of their names, less those that are disabled.
    servers: list[Server] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    # A variable that is not set. It stops only the programs that would start a server.
    fault: str | None = None


class _Entry(BaseModel, extra="forbid", strict=True, defer_build=True):
    type: str | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    tools: list[str] | None = None
    read_only: bool | list[str] = Field(False, alias="readOnly")
    timeout: float | None = Field(None, gt=0)
    disabled: bool = False
    description: str = ""


def read_list(environment: Environment) -> ServerList:
    path = _path_of(environment).absolute()
    listed = ServerList()
    for name, entry in sorted(_entries_in(path).items()):
        # Nothing else of it is looked at, so that a faulty entry can be switched off.
        if isinstance(entry, dict) and entry.get("disabled") is True:
            continue
        place = f"{path}: the server {name}"
        variables = _Variables(environment, listed.secrets)
        try:
            fields = _Entry.model_validate_json(json.dumps(entry))
            listed.servers.append(_server_of(name, fields, path, variables))
        except ValidationError as error:
            raise SettingsError(f"{place}: {list_problems(error)}") from None
        except ValueError as error:
            raise SettingsError(f"{place}: {error}") from None
        if variables.unset is not None:
            listed.fault = listed.fault or f"{place}: {variables.unset} is not set"
    return listed


def _path_of(environment: Environment) -> Path:
    """Never a list in the current folder, which could be a stranger's."""
    if named := environment.text(SETTING):
        return Path(named)
    if folder := project_folder():
        return folder / "mcp.json"
    advice = f"set {variable(SETTING)} to the path of one"
    raise SettingsError(f"this program is installed without its mcp.json: {advice}")


def _entries_in(path: Path) -> dict[str, object]:
    try:
        file = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        hint = f"{variable(SETTING)} sets the path"
        raise SettingsError(f"cannot read {path} ({hint}): {error}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid: {error}") from None
    entries = file.get("mcpServers") if isinstance(file, dict) else None
    if not isinstance(entries, dict):
        raise SettingsError(f"{path} is not valid: it needs the object mcpServers")
    return entries


def _server_of(name: str, entry: _Entry, path: Path, variables: "_Variables") -> Server:
    timeout = entry.timeout
    if timeout and timeout >= LEAST_MILLISECONDS:
        timeout /= 1000
    tools = None if entry.tools == ["*"] else entry.tools
    transport = _transport_of(entry, path, variables)
    return Server(name, transport, tools, entry.read_only, timeout)


def _transport_of(entry: _Entry, path: Path, given: "_Variables") -> Program | Remote:
    is_local = entry.command or entry.args or entry.env or entry.cwd
    is_remote = entry.url or entry.headers
    if entry.command and not is_remote and entry.type in (None, "stdio", "local"):
        return Program(
            command=given.expand(entry.command),
            args=[given.expand(text) for text in entry.args],
            env=_inherited(given.environment) | given.expand_each(entry.env),
            folder=path.parent / given.expand(entry.cwd or ""),
        )
    if entry.url and not is_local and entry.type in (None, "http", "streamable-http"):
        url = given.expand(entry.url)
        if not re.match(r"(?i)https?://[^/]", url) and not given.unset:
            raise ValueError("url must start with http:// or https://")
        return Remote(url, given.expand_each(entry.headers))
    raise ValueError(
        "give either command, args, env and cwd (type stdio), "
        "or url and headers (type http)"
    )


def _inherited(environment: Environment) -> dict[str, str]:
    names = (*INHERITED, *(INHERITED_ON_WINDOWS if os.name == "nt" else ()))
    return {name: value for name in names if (value := environment.non_empty(name))}


@dataclass(repr=False)
class _Variables:
    """Fills in `${NAME}` and `${NAME:-default}`."""

    environment: Environment
    secrets: list[str]
    unset: str | None = None

    def expand(self, text: str) -> str:
        return re.sub(r"\$\{([^}]*)(\}?)", self._value_of, text)

    def expand_each(self, texts: dict[str, str]) -> dict[str, str]:
        expanded = {name: self.expand(text) for name, text in texts.items()}
        for name, value in expanded.items():
            if any(word in name.lower() for word in SECRET_WORDS):
                # The last word, since a server repeats a token without its "Bearer".
                self._keep_secret(value.strip().rpartition(" ")[2])
        return expanded

    def _value_of(self, reference: re.Match[str]) -> str:
        if not reference[2]:
            raise ValueError("a ${ is not closed")
        name, has_default, default = reference[1].removeprefix("env:").partition(":-")
        if is_key_variable(name.upper()):
            raise ValueError(f"{name} is a model's key, which no server gets")
        if value := self.environment.non_empty(name):
            self._keep_secret(value)
            return value
        if has_default:
            return default
        self.unset = self.unset or name
        return reference[0]

    def _keep_secret(self, value: str) -> None:
        """A path is no secret: a model that is not shown it cannot name its files."""
        is_path = os.path.isabs(value) and os.path.exists(value)
        if len(value) >= LEAST_KEY_CHARS and not is_path:
            self.secrets.append(value)
