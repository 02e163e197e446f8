"""A frontend's rules as routes: this host and path go to that backend."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from renderer.pfsense import tree
from renderer.pfsense.records import Normalized
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.routing.conditions import Acls, Check, Term, read_acls, read_actions, used_names
from renderer.shapes import Record

_HOST_REGEX = re.compile(r"\^(\[\^\.\]\+\\\.|\.\+\\\.)?((?:[\w-]|\\\.)+)(?:\(:\[0-9\]\+\)\?)?\$")
_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*")
_FEW_HOSTS = 20  # looking for each of so many is faster than splitting a text into names
_WILDCARDS = {None: "", r"[^.]+\.": "*.", r".+\.": "**."}
_STARS = {"matches": "{}", "starts_with": "{}**", "ends_with": "**{}", "contains": "**{}**"}


class ProxyRoute(NamedTuple):
    """Requests under a parent frontend, and their backend. An empty host or path is any; `when` is the other tests."""

    parent: str
    host: str
    path: str
    when: str
    backend: str
    exceptions: tuple[str, ...] = ()
    is_default: bool = False

    @property
    def match(self) -> tuple[str, str]:
        return self.parent, self.requests

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.parent, self.requests, self.backend

    @property
    def requests(self) -> str:
        if self.is_default:
            return "any other request"
        gap = " with the path " if self.path[:1] not in ("", "/") else ""
        place = f"{self.host or '*'}{gap}{self.path}" if self.host or self.path else "any request"
        return f"{place} when {self.when}" if self.when else place


def parent_of(frontend: Record) -> str:
    """The primary frontend whose requests this one sees."""
    return tree.text(frontend, "name" if is_primary(frontend) else "primary_frontend")


def is_active(frontend: Record) -> bool:
    """Whether pfSense writes this frontend into haproxy.cfg."""
    return frontend.get("status") == "active"


def read_routes(frontend: Normalized, shared: Acls | None = None) -> Iterator[ProxyRoute]:
    """The routes of a normalized frontend, in the order in which they are tried. `shared` ACLs replace its own."""
    if not is_active(frontend):
        return
    parent, default = parent_of(frontend), tree.text(frontend, "backend_serverpool")
    acls = {name: shared[name] for name in used_names(frontend) if name in shared} if shared else {}
    for action, condition in read_actions(frontend, {**read_acls([frontend]), **acls}):
        if backend := tree.text(action, "use_backendbackend"):
            for terms in condition:
                yield from routes_of(parent, terms, backend)
    if default:
        yield from routes_of(parent, [], default)


def routes_of(parent: str, terms: list[Term], backend: str) -> Iterator[ProxyRoute]:
    """One route for each host and path that these terms name."""
    hosts: list[str] = []
    paths: list[str] = []
    exceptions, others = [], []
    for term in terms:
        its_hosts, its_paths = _hosts(term.checks), path_labels(term.checks)
        if term.negated and (its_hosts or its_paths):
            exceptions += its_hosts or [path or "/" for path in its_paths]
        elif its_hosts and not hosts:
            hosts = its_hosts
        elif its_paths and not paths:
            paths = its_paths
        else:
            others.append(str(term))
    when, left_out = " and ".join(others), tuple(exceptions)
    for host, path in product(hosts or [""], paths or [""]):
        yield ProxyRoute(parent, host, path, when, backend, left_out, is_default=not terms)


def host_sources(notes: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Each host's objects, from the note `hosts` of a compact frontend."""
    found: dict[str, tuple[str, ...]] = {}
    for item in filter(None, notes.get("hosts", "").split(",")):
        host, _, source = item.strip().partition(" ")
        found[host] = (*found.get(host, ()), source)
    return found


def names_in(text: str) -> list[str]:
    """The names that stand in a text, even as patterns, in lower case."""
    return _NAME.findall(text.replace("\\", "").lower())


def mentions(text: str, hosts: set[str]) -> bool:
    """Whether one of these names stands in a text, even as a pattern. It is far cheaper than reading the routes."""
    plain = text.replace("\\", "").lower()
    if len(hosts) <= _FEW_HOSTS and not any(host in plain for host in hosts):
        return False
    return not hosts.isdisjoint(_NAME.findall(plain))


def _hosts(checks: tuple[Check, ...]) -> list[str]:
    """The host names that the checks match, if that is all that they do."""
    if any(check.part in ("", "path") for check in checks):
        return []
    names = [host_label(check.method, pattern) for check in checks for pattern in check.patterns]
    return names if all(names) else []


def host_label(method: str, pattern: str) -> str:
    """A pattern as a name with stars: `*` is one label, `**` any text. Empty if it cannot be written so."""
    if method == "regex" and (known := _HOST_REGEX.fullmatch(pattern)):
        return _WILDCARDS[known[1]] + known[2].replace("\\", "").lower()
    return _STARS.get(method, "").format(pattern.lower())


def path_labels(checks: tuple[Check, ...]) -> list[str]:
    """The paths that the checks match, if that is all that they do. `/a` stands for itself and all below it."""
    if any(check.part != "path" or check.method not in _STARS for check in checks):
        return []
    tests = dict.fromkeys((check.method, pattern, check.any_case) for check in checks for pattern in check.patterns)
    paths = []
    for method, path, any_case in tests:
        case = " (in any case)" if any_case else ""
        if (method, path) == ("starts_with", "/"):
            paths.append("")
        elif method == "matches":
            paths.append(path + ("" if ("starts_with", path + "/", any_case) in tests else " (exactly)") + case)
        elif not (method == "starts_with" and path.endswith("/") and ("matches", path[:-1], any_case) in tests):
            paths.append(_STARS[method].format(path) + case)
    return paths
