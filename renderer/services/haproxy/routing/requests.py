"""A request, and whether it meets a condition. None stands for "cannot be judged offline"."""

import re
import warnings
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from renderer.errors import PfgitopsError, quoted
from renderer.services.haproxy.routing.conditions import Check, Term

_VISIBLE = "".join(map(chr, range(0x21, 0x7F)))

_PORTS = {"http": 80, "https": 443}


class HttpRequest(NamedTuple):
    """What HAProxy sees of a URL. With no scheme, it is put to every frontend."""

    scheme: str
    host: str
    port: int | None
    path: str

    @property
    def header(self) -> str:
        """The Host header, which holds the port unless that is the usual one."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS.get(self.scheme) else f"{host}:{self.port}"

    def __str__(self) -> str:
        return (f"{self.scheme}://" if self.scheme else "") + self.header + self.path


def parse_url(text: str) -> HttpRequest:
    """Read a URL, whose scheme may be left out."""
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        port, host = url.port or _PORTS.get(url.scheme), (url.hostname or "").removesuffix(".")
        if host and url.scheme in ("", *_PORTS):
            return HttpRequest(url.scheme, host.encode("idna").decode(), port, as_sent(url.path or "/"))
    except ValueError:
        pass
    shown = re.sub(r"[^/]*@", "", text)  # a login
    raise PfgitopsError(f"{quoted(shown)} is not a valid URL. Write it like https://shop.example.com:8443/api.")


def meets(request: HttpRequest, terms: list[Term]) -> bool | None:
    """Whether the request meets all of the terms."""
    return _combine((term_is_true(request, term) for term in terms), decisive=False)


def term_is_true(request: HttpRequest, term: Term) -> bool | None:
    """Whether one term is true of the request."""
    found = _combine((_passes(request, check) for check in term.checks), decisive=True)
    return None if found is None else found != term.negated


def _combine(answers: Iterable[bool | None], *, decisive: bool) -> bool | None:
    """Three-valued `any` (if `decisive` is True) or `all` (if it is False)."""
    found = set(answers)
    return decisive if decisive in found else None if None in found else not decisive


def _passes(request: HttpRequest, check: Check) -> bool | None:
    if not check.part:
        return None
    text = {"host": request.header, "path": request.path}.get(check.part, request.host)
    return text_passes(text, check)


def text_passes(text: str, check: Check) -> bool | None:
    """Whether a host name or a path matches one of a row's patterns."""
    if check.method == "regex":
        return _combine((_search(pattern, text, any_case=check.any_case) for pattern in check.patterns), decisive=True)
    fold: Callable[[str], str] = str.lower if check.any_case else str
    return any(_METHODS[check.method](fold(text), fold(pattern)) for pattern in check.patterns)


def _search(pattern: str, text: str, *, any_case: bool) -> bool | None:
    with warnings.catch_warnings(action="error"):  # Python warns of `[[:alpha:]]`, which it would misread
        try:
            return re.search(pattern, text, re.IGNORECASE if any_case else 0) is not None
        except (re.error, Warning):
            return None


_METHODS: dict[str, Callable[[str, str], bool]] = {
    "matches": str.__eq__,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "contains": str.__contains__,
    "dir": lambda path, pattern: f"/{pattern.strip('/')}/" in f"/{path}/",
}


def as_sent(path: str) -> str:
    """A path as it stands in a request."""
    return quote(path, safe=_VISIBLE, errors="replace")
