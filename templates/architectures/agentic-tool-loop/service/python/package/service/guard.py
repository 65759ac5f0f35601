"""Who may use the run routes. Runs cost money, so another site's page may not."""

from ipaddress import ip_address
from secrets import compare_digest
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from ..agent import SettingsError
from .settings import ServiceSettings


def require_token_off_loopback(settings: ServiceSettings, host: str) -> None:
    if settings.token is None and not _is_loopback(host):
        variable = settings.variable("token")
        raise SettingsError(
            f"{host} is not a loopback address, so {variable} must be set"
        )


def admit(request: Request, settings: ServiceSettings) -> None:
    origin, host = request.headers.get("origin"), request.headers.get("host", "")
    if origin is not None and not _is_own_page(origin, host):
        raise HTTPException(403, "requests from the pages of other sites are refused")
    if settings.token is not None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        expected = settings.token.get_secret_value().encode()
        is_right = compare_digest(given.encode("latin-1"), expected)
        if scheme.lower() != "bearer" or not is_right:
            challenge = {"WWW-Authenticate": "Bearer"}
            raise HTTPException(401, "the bearer token is missing or wrong", challenge)
    # A page can point a name of its own at 127.0.0.1, and is then the same site.
    elif not _is_loopback(_name_in(host)):
        raise HTTPException(403, "without a token, the host must be a loopback name")


def _is_own_page(origin: str, host: str) -> bool:
    """The scheme may differ, as a proxy in front speaks TLS."""
    _, has_scheme, site = origin.partition("://")
    return bool(has_scheme) and site.lower() == host.lower()


def _name_in(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
