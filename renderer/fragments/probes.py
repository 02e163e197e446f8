"""A probe as it is typed, in the settings or after `--probe`. Reading one dials nothing."""

import re
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from renderer.errors import quoted
from renderer.pfsense.addresses import is_host_name, is_ip
from renderer.shapes import ListOf, Parsed

_FORMS = "Use http(s)://HOST[:PORT]/PATH, tcp://HOST:PORT or dns://[SERVER[:PORT]]/NAME."
_HTTP_OPTION = re.compile(r"host=[A-Za-z0-9._-]+(:[0-9]{1,5})?|status=[1-5][0-9]{2}|verify=no", re.ASCII)


@dataclass(frozen=True)
class ProbeSpec:
    """A URL and the `key=value` options after it."""

    address: str
    options: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return " ".join([self.address, *self.options])

    @property
    def url(self) -> SplitResult:
        return urlsplit(self.address)

    @property
    def dns_name(self) -> str:
        return self.url.path.removeprefix("/").removesuffix(".").lower()

    def __str__(self) -> str:
        """Leaves out the URL's query, which may hold a token."""
        return " ".join([self.address.partition("?")[0], *self.options])


def _parse(text: str) -> ProbeSpec:
    address, *options = text.split() or [""]
    if re.match(r"([^/]*//)?[^/]*@", address):
        raise ValueError("must not hold a login. Probe a page that needs none, or add status=401.")
    probe = ProbeSpec(address, tuple(options))
    if not (_has_valid_url(probe) and _has_known_form(probe)):
        raise ValueError(f"{quoted(str(probe))} is not a probe. {_FORMS}")
    for option in options:
        if not _HTTP_OPTION.fullmatch(option) or not _is_server_name(option):
            raise ValueError(f"{quoted(option)} is not valid after a URL. Use host=NAME, status=CODE or verify=no.")
    if probe.url.scheme == "dns" and (server := probe.url.hostname) and not is_ip(server):
        raise ValueError(f"the DNS server {quoted(server)} is a name. Give its IP address.")
    return probe


def _has_valid_url(probe: ProbeSpec) -> bool:
    try:
        url = probe.url
        valid_host = not url.netloc or is_ip(url.hostname or "") or is_host_name(url.hostname or "")
        return bool(url.port != 0 and valid_host and re.fullmatch("[!-~]+", probe.address))
    except ValueError:
        return False


def _has_known_form(probe: ProbeSpec) -> bool:
    url = probe.url
    if url.scheme in ("http", "https"):
        return bool(url.hostname)
    if probe.options or url.query:
        return False
    if url.scheme == "tcp":
        return bool(url.port) and url.path in ("", "/")
    return url.scheme == "dns" and is_host_name(probe.dns_name)


def _is_server_name(option: str) -> bool:
    host = option.removeprefix("host=").partition(":")[0].lower()
    return not option.startswith("host=") or is_host_name(host) or is_ip(host)


PROBE = Parsed(_parse)
PROBES = ListOf(PROBE, doc="What must answer after each apply, written as for `apply --probe`.")
