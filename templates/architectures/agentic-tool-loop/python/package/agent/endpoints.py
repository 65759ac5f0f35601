"""Each role's server, model, key and effort."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from .environment import Environment, SettingsError, variable
from .settings import ANTHROPIC_MODEL, OPENAI_MODEL, Provider, Settings, role_setting

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

Api = Literal["Messages", "ChatCompletions", "Responses"]


@dataclass(frozen=True)
class Endpoint:
    api: Api
    url: str = field(repr=False)
    # The variable that sets `url`.
    url_variable: str
    model: str
    key: str | None = field(repr=False)
    # If the server needs a key and has none: the variables that could give one.
    missing_key: str | None
    effort: str | None


class Vendor(NamedTuple):
    url: str
    url_variable: str
    key_variables: tuple[str, ...]
    model: str


ANTHROPIC = Vendor(
    "https://api.anthropic.com",
    "ANTHROPIC_BASE_URL",
    ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    ANTHROPIC_MODEL,
)
OPENAI = Vendor(
    "https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), OPENAI_MODEL
)


def is_key_variable(name: str) -> bool:
    """Whether a variable is one of those that hold a model's key."""
    is_standard = name in ANTHROPIC.key_variables or name in OPENAI.key_variables
    return is_standard or name.startswith(variable("AGENT_API_KEY_"))


def endpoint_of(settings: Settings, role: str) -> Endpoint:
    env = settings.environment

    def own(setting: str) -> str:
        return role_setting(setting, role)

    provider = env.choice(own("AGENT_PROVIDER"), get_args(Provider))
    provider = provider or settings.provider
    vendor = _vendor_of(provider)

    shared_url = (env.non_empty(vendor.url_variable) or vendor.url).rstrip("/")
    url, url_variable = shared_url, vendor.url_variable
    if own_url := env.non_empty(variable(own("AGENT_BASE_URL"))):
        url, url_variable = own_url.rstrip("/"), variable(own("AGENT_BASE_URL"))

    # A key goes only to the server that it was set for.
    key_variables = [variable(own("AGENT_API_KEY"))]
    if url == shared_url:
        if vendor == _vendor_of(settings.provider):
            key_variables.append(variable("AGENT_API_KEY_DEFAULT"))
        key_variables += vendor.key_variables
    key = _first_key(env, key_variables)
    needs_key = url == vendor.url and key is None

    api: Api = "Messages" if vendor == ANTHROPIC else "Responses"
    if provider == "openai" and url != vendor.url:
        api = "ChatCompletions"
    shared_model = env.text("AGENT_MODEL_DEFAULT")
    shared_effort = env.choice("AGENT_EFFORT_DEFAULT", EFFORTS)
    return Endpoint(
        api=api,
        url=url,
        url_variable=url_variable,
        model=env.text(own("AGENT_MODEL")) or shared_model or vendor.model,
        key=key,
        missing_key=" or ".join(key_variables) if needs_key else None,
        effort=env.choice(own("AGENT_EFFORT"), EFFORTS) or shared_effort,
    )


def _vendor_of(provider: str) -> Vendor:
    return ANTHROPIC if provider == "anthropic" else OPENAI


def _first_key(environment: Environment, variables: list[str]) -> str | None:
    for name in variables:
        if key := environment.non_empty(name):
            if not re.fullmatch("[!-~]+", key):
                raise SettingsError(f"{name} holds a character that no key has")
            return key
    return None
