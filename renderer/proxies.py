"""HTTP connections that go through the user's proxy, for the cluster and the forge."""

import os
import ssl
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.contrib.socks import SOCKSProxyManager

from renderer.errors import PfgitopsError

_NEVER_PROXIED = ("127.0.0.0/8", "::1")
_IDLE_CONNECTIONS = 32


def make_pool(tls: ssl.SSLContext, proxy: str, server_name: str | None = None) -> urllib3.PoolManager:
    """Connections that go through `proxy`, if there is one."""
    options: dict[str, Any] = {"ssl_context": tls, "retries": False, "maxsize": _IDLE_CONNECTIONS}
    if server_name:
        options["server_hostname"] = server_name
    if not proxy:
        return urllib3.PoolManager(**options)
    url = urlsplit(proxy)
    address = url.netloc.rpartition("@")[2]
    user, password = unquote(url.username or ""), unquote(url.password or "")
    if url.scheme in ("socks5", "socks5h"):  # with either, it is the proxy that resolves the name
        return SOCKSProxyManager(f"socks5h://{address}", user or None, password or None, **options)
    if url.scheme not in ("http", "https"):
        raise PfgitopsError("the proxy's address is not valid. Start it with http://, https:// or socks5://.")
    login = urllib3.make_headers(proxy_basic_auth=f"{user}:{password}") if user else None
    return urllib3.ProxyManager(f"{url.scheme}://{address}", proxy_headers=login, proxy_ssl_context=tls, **options)


def proxy_from_environment(address: str) -> str:
    """The proxy that HTTPS_PROXY or HTTP_PROXY, and NO_PROXY, give for an address. Loopback never has one."""
    url = urlsplit(address)
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    proxy = _variable(f"{url.scheme}_proxy")
    rules = [*_NEVER_PROXIED, *_variable("no_proxy").lower().split(",")]
    if not proxy or host == "localhost" or any(_exempts(rule.strip(), host, port) for rule in rules):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name) or ""


def _exempts(rule: str, host: str, port: int) -> bool:
    """Whether one item of NO_PROXY covers a host. `.example.com` leaves out example.com itself."""
    name = rule.removesuffix(f":{port}").strip("[]")
    with suppress(ValueError):
        return rule == "*" or ip_address(host) in ip_network(name, strict=False)
    if name.startswith((".", "*.")):
        return host.endswith(name.removeprefix("*"))
    return bool(name) and f".{host}".endswith(f".{name}")
