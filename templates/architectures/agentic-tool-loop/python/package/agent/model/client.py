"""How this project makes an HTTP client.

It is httpcore, the layer under httpx: it imports sooner, and never repeats a request or
follows a redirect, which the ledger would not see.
"""

import re
from base64 import b64encode
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

import httpcore2

from ..environment import Environment, SettingsError

IDLE_SECONDS = 90


def web_address(text: str) -> SplitResult | None:
    with suppress(ValueError):
        url = urlsplit(text)
        is_web = url.scheme in ("http", "https") and url.hostname and url.port != 0
        if is_web and re.fullmatch("[!-~]+", text):
            return url
    return None


def headers_for(url: SplitResult) -> dict[str, str]:
    """What the address itself puts in a request: its host, and any login."""
    headers = {"host": url.netloc.rpartition("@")[2]}
    if login := _login(url):
        headers["authorization"] = f"Basic {b64encode(b':'.join(login)).decode()}"
    return headers


def client_for(
    url: SplitResult, environment: Environment
) -> httpcore2.AsyncConnectionPool:
    """A client for the server of `url`, through the environment's proxy."""
    return httpcore2.AsyncConnectionPool(
        # Loading the system's certificates would be much of the start-up time.
        ssl_context=httpcore2.default_ssl_context() if url.scheme == "https" else None,
        proxy=_proxy_for(url, environment),
        max_connections=None,
        keepalive_expiry=IDLE_SECONDS,
    )


def _proxy_for(url: SplitResult, environment: Environment) -> httpcore2.Proxy | None:
    def setting(name: str) -> str:
        return environment.non_empty(name) or environment.non_empty(name.lower()) or ""

    name = next(filter(setting, [f"{url.scheme.upper()}_PROXY", "ALL_PROXY"]), None)
    exceptions = setting("NO_PROXY").lower().replace(",", " ").split()
    if name is None or any(_covers(exception, url) for exception in exceptions):
        return None
    address = setting(name)
    proxy = web_address(address if "://" in address else f"http://{address}")
    if proxy is None:
        raise SettingsError(f"{name} must be an http or https URL")
    return httpcore2.Proxy(proxy.geturl(), auth=_login(proxy))


def _covers(exception: str, url: SplitResult) -> bool:
    """Whether an entry of NO_PROXY names the server, its domain or its network."""
    from ipaddress import ip_address, ip_network

    host, domain = url.hostname or "", exception.lstrip("*.")
    with suppress(ValueError):
        return ip_address(host) in ip_network(exception, strict=False)
    is_named = domain in (host, f"{host}:{url.port}") or host.endswith(f".{domain}")
    return exception == "*" or is_named


def _login(url: SplitResult) -> tuple[bytes, bytes] | None:
    if not url.username:
        return None
    return unquote(url.username).encode(), unquote(url.password or "").encode()
