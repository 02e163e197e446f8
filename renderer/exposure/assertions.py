"""What the setting `assert` can say. Every render and plan reads it, so this loads none of the analysis."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from renderer.errors import Where, quoted
from renderer.pfsense.addresses import is_host_name, is_ip, port_span
from renderer.shapes import ListOf, Parsed, Record, Struct, Text

INTERNET = "internet"
WEB_PORTS = {"http": 80, "https": 443}
WAY_PAST = "If that is meant, edit the assertion in the settings, then render and commit. No flag waives it."
_VERBS = ("reaches", "never", "only")
_WITH_PORTS = ("tcp", "udp", "sctp")
_WITHOUT_PORTS = ("icmp", "igmp", "gre", "esp", "ah", "ospf", "pim", "carp", "pfsync")
_PORT_FORMS = "tcp/443, udp/2456-2458 or icmp"


@dataclass(frozen=True)
class Traffic:
    """Some ports of a protocol, a host pattern, or a URL, which is both. A part that is empty does not narrow it."""

    text: str = field(compare=False)
    protocol: str = ""
    ports: range | None = None
    host: str = ""
    scheme: str = ""
    path: str = ""


@dataclass(frozen=True)
class Assertion:
    """One item of `assert`. Only `only` can have more or less than one piece of `traffic`."""

    origin: str
    verb: str
    traffic: tuple[Traffic, ...]

    def record(self) -> Record:
        """The item as the settings hold it."""
        texts = [each.text for each in self.traffic]
        return {"from": self.origin, self.verb: texts if self.verb == "only" else texts[0]}

    def __str__(self) -> str:
        texts = ", ".join(each.text for each in self.traffic)
        return f"{{from: {self.origin}, {self.verb}: {f'[{texts}]' if self.verb == 'only' else json.dumps(texts)}}}"


def _ports(text: str) -> Traffic:
    text = text.strip().lower()
    if text in (*_WITH_PORTS, *_WITHOUT_PORTS):
        return Traffic(text, text)
    protocol, _, numbers = text.partition("/")
    found = port_span(numbers) if protocol in _WITH_PORTS else None
    if not found:
        raise ValueError(f"{quoted(text)} is not a protocol with its ports (1 to 65535). Write it like {_PORT_FORMS}.")
    return Traffic(text, protocol, found)


def _is_pattern(host: str) -> bool:
    return host == "*" or is_host_name(host.removeprefix("*."))


def _url(text: str) -> Traffic:
    if re.search(r"://[^/]*@|[?#]", text):
        raise ValueError("the URL has a login, a query or a fragment, which no route tests. End it with its path.")
    if re.search(r"://[^/]*/.*\*", text):
        raise ValueError(f"{quoted(text)} has a * in its path. Remove it: `never` covers all that is below a path.")
    with suppress(ValueError):
        url = urlsplit(text)
        host = (url.hostname or "").removesuffix(".")
        is_plain = re.fullmatch("[!-~]+", text) and url.port != 0
        if is_plain and url.scheme in WEB_PORTS and (_is_pattern(host) or is_ip(host)):
            port = url.port or WEB_PORTS[url.scheme]
            return Traffic(text, "tcp", range(port, port + 1), host, url.scheme, url.path or "/")
    raise ValueError(f"{quoted(text)} is not an http or https URL in ASCII. Write it like https://shop.example.com/.")


def _never(text: str) -> Traffic:
    text = text.strip()
    if "://" in text:
        return _url(text)
    if re.split("[/:]", text.lower())[0] in (*_WITH_PORTS, *_WITHOUT_PORTS):
        return _ports(text)
    if not _is_pattern(host := text.lower().removesuffix(".")):
        forms = '"*.lan.example.com", https://shop.example.com/admin or tcp/22'
        raise ValueError(f"{quoted(text)} is not a host pattern, a URL or a port. Write it like {forms}.")
    return Traffic(host, host=host)


def _reaches(text: str) -> Traffic:
    text = text.strip()
    if "://" not in text and not re.fullmatch("(tcp|udp)/[0-9]+", text.lower()):
        forms = "https://shop.example.com/ or tcp/5432"
        raise ValueError(f"{quoted(text)} is neither a URL nor one port. Write it like {forms}.")
    traffic = _url(text) if "://" in text else _ports(text)
    if "*" in traffic.host:
        raise ValueError(f"{quoted(text)} has a wildcard, which only `never` takes. Name one host.")
    return traffic


@dataclass(frozen=True)
class _Item(Struct):
    """A mapping with `from` and one of the verbs."""

    def read(self, value: Any, where: Where) -> Any:
        known = len(where.problems)
        found = super().read(value, where)
        if len(where.problems) > known:
            return None
        verbs = [verb for verb in _VERBS if verb in found]
        if len(verbs) != 1:
            has = " and ".join(verbs) or "nothing but `from`"
            return where.error(f"has {has}. Give each assertion one of reaches, never and only.")
        (verb,) = verbs
        return Assertion(found["from"].strip(), verb, tuple(found[verb]) if verb == "only" else (found[verb],))

    def schema(self) -> Record:
        return super().schema() | {"oneOf": [{"required": [verb]} for verb in _VERBS]}


_ORIGIN = Text(
    "[A-Za-z][A-Za-z0-9_ -]*",
    "internet, or one interface such as lan or opt1",
    required=True,
    doc="Where the traffic comes from: `internet`, or an interface's key or name.",
)
ASSERTIONS = ListOf(
    _Item(
        {
            "from": _ORIGIN,
            "reaches": Parsed(_reaches, never_blank=True, doc="A URL, or a port such as tcp/5432, that must be open."),
            "never": Parsed(_never, never_blank=True, doc="A host pattern, a URL or a port that must be closed."),
            "only": ListOf(
                Parsed(_ports), commas=True, never_blank=True, doc=f"All that may be open, such as {_PORT_FORMS}."
            ),
        }
    ),
    doc="What must be reachable, and what must not. A change that breaks one of these is refused.",
)
