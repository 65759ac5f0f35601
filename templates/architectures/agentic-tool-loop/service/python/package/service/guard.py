"""Who may use the run routes. A run spends money, so a web page may not."""

from ipaddress import ip_address
from secrets import compare_digest
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from ..agent import SettingsError
from .settings import ServiceSettings


def require_token_off_loopback(settings: ServiceSettings, host: str) -> None:
    if settings.token is None and not _is_loopback(host):
        variable = settings.variable("token")
        raise SettingsError(f"{host} is not a loopback address, so set {variable}")


def admit(request: Request, settings: ServiceSettings) -> None:
    # Browsers send this header with a page's requests to other sites.
    if "origin" in request.headers:
        raise HTTPException(403, "requests from web pages are refused")
    if settings.token is not None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        expected = settings.token.get_secret_value().encode()
        is_right = compare_digest(given.encode("latin-1"), expected)
        if scheme.lower() != "bearer" or not is_right:
            challenge = {"WWW-Authenticate": "Bearer"}
            raise HTTPException(401, "the bearer token is missing or wrong", challenge)
    # A page can point a name of its own at 127.0.0.1, and is then the same site.
    elif not _is_loopback(_host_name(request)):
        raise HTTPException(403, "the Host header must name a loopback address")


def _host_name(request: Request) -> str:
    try:
        return urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
