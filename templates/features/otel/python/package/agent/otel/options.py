"""The standard variables. They are read here, as the SDK sees none of an env file."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from ..environment import Environment, SettingsError
from .constants import EXPORT_TIMEOUT, PROJECT


@dataclass(frozen=True, repr=False)
class Options:
    url: str
    headers: dict[str, str]
    timeout_seconds: float
    resource: dict[str, str]
    # The part of all runs that is sent, from 0 to 1.
    sampled: float
    has_content: bool


def options_of(environment: Environment) -> Options | None:
    """None if no spans are to be sent."""

    def word(name: str) -> str:
        return _named(environment, name)[1].lower()

    exporters = word("OTEL_TRACES_EXPORTER") or "otlp"
    name, endpoint = _of_exporter(environment, "ENDPOINT")
    if word("OTEL_SDK_DISABLED") == "true" or "otlp" not in exporters or not endpoint:
        return None
    if not re.match(r"(?i)https?://[^/]", endpoint):
        raise SettingsError(f"{name} must start with http:// or https://")
    url = endpoint if "TRACES" in name else f"{endpoint.rstrip('/')}/v1/traces"
    name, protocol = _of_exporter(environment, "PROTOCOL")
    if protocol and not protocol.startswith("http/"):
        raise SettingsError(f'{name} must be http/protobuf, not "{protocol}"')
    name, millis = _of_exporter(environment, "TIMEOUT")
    if millis and not (millis.isdecimal() and int(millis) > 0):
        raise SettingsError(f"{name} must be a number of milliseconds above 0")
    resource = _pairs(*_named(environment, "OTEL_RESOURCE_ATTRIBUTES"))
    service = environment.non_empty("OTEL_SERVICE_NAME") or resource.get("service.name")
    content = word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
    return Options(
        url=url,
        headers=_pairs(*_of_exporter(environment, "HEADERS")),
        timeout_seconds=int(millis) / 1000 if millis else EXPORT_TIMEOUT,
        resource=resource | {"service.name": service or PROJECT},
        sampled=_sampled(word("OTEL_TRACES_SAMPLER"), environment),
        has_content=content in ("true", "span_only", "span_and_event"),
    )


def _named(environment: Environment, name: str) -> tuple[str, str]:
    return name, environment.non_empty(name) or ""


def _of_exporter(environment: Environment, ending: str) -> tuple[str, str]:
    """The variable for traces alone, or else the one for all signals, and its value."""
    own = _named(environment, f"OTEL_EXPORTER_OTLP_TRACES_{ending}")
    return own if own[1] else _named(environment, f"OTEL_EXPORTER_OTLP_{ending}")


def _pairs(name: str, listed: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in listed.split(",") if pair.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise SettingsError(f"{name} must be a list such as a=1,b=2")
    return {unquote(key.strip()): unquote(value.strip()) for key, _, value in pairs}


def _sampled(sampler: str, environment: Environment) -> float:
    """A run has no parent, so the `parentbased_` samplers are the plain ones."""
    match sampler.removeprefix("parentbased_"):
        case "" | "always_on":
            return 1
        case "always_off":
            return 0
        case "traceidratio":
            with suppress(ValueError):
                ratio = float(environment.non_empty("OTEL_TRACES_SAMPLER_ARG") or 1)
                if 0 <= ratio <= 1:
                    return ratio
            raise SettingsError("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1")
    choices = "always_on or always_off or traceidratio"
    raise SettingsError(f"OTEL_TRACES_SAMPLER must be {choices}")
