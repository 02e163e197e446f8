"""Conditions as the ACL rows and actions of one frontend.

Rows of one name are ORed, the names in an action are ANDed, and one row is one test. Only pfSense's own expressions
are used, since those bring the `set-var` and `inspect-delay` lines that they need.
"""

import re
from collections import Counter
from typing import NamedTuple

from renderer.plugins.build.http.precedence import Match
from renderer.plugins.model.matching import ALL_HOSTS, ALL_PATHS, Hosts, Paths
from renderer.shapes import Record

_WILDCARDS = {"exact": "", "one label": r"[^.]+\.", "any depth": r".+\."}


class _Test(NamedTuple):
    expression: str
    value: str
    case_sensitive: bool = False


class AclBuilder:
    """Gathers the rows and actions of the frontend `name`."""

    def __init__(self, name: str, parent_type: str) -> None:
        self.name, self.by_sni = name, parent_type == "https"
        self.acls: list[Record] = []
        self.actions: list[Record] = []
        self._names: dict[tuple[_Test, ...], str] = {}
        self._routes: set[tuple[str, str]] = set()
        self._used: Counter[str] = Counter()

    def route(self, number: int, condition: Match, backend: str) -> None:
        """Send the requests that meet a condition, made for the rule `number`, to a backend."""
        hosts, paths = condition.hosts, condition.paths
        terms = [
            self._acl(number, "", [] if hosts == ALL_HOSTS else [self._host(hosts)]),
            # With no test at all, pfSense would make this the parent's default backend.
            self._acl(number, "-path", _path(paths) if paths != ALL_PATHS or hosts == ALL_HOSTS else []),
            self._acl(number, "-other-hosts", [self._host(other) for other in condition.other_hosts], "!"),
            *(f"!{name}" for name in condition.shared_acls),
            *(
                self._acl(number, "-other-paths", [test for other in others for test in _path(other)], "!")
                for others in (condition.common_paths, condition.other_paths)
            ),
        ]
        acl = " ".join(filter(None, terms))
        if (acl, backend) not in self._routes:
            self._routes.add((acl, backend))
            self.actions.append({"action": "use_backend", "acl": acl, "use_backendbackend": backend})

    def define(self, name: str, hosts: list[Hosts]) -> None:
        """Add an ACL of these hosts, for other frontends to use."""
        self._add(name, [self._host(each) for each in hosts])

    def _acl(self, number: int, role: str, tests: list[_Test], negation: str = "") -> str:
        if not tests:
            return ""
        if tuple(tests) not in self._names:
            stem = f"{self.name}-rule-{number}{role}"
            self._used[stem] += 1
            name = self._names[tuple(tests)] = stem if self._used[stem] == 1 else f"{stem}-{self._used[stem]}"
            self._add(name, tests)
        return negation + self._names[tuple(tests)]

    def _add(self, name: str, tests: list[_Test]) -> None:
        for expression, value, case_sensitive in tests:
            case = {"casesensitive": "yes"} if case_sensitive else {}
            self.acls.append({"name": name, "expression": expression, "value": value} | case)

    def _host(self, hosts: Hosts) -> _Test:
        pattern = "^" + _WILDCARDS[hosts.reach] + hosts.name.replace(".", r"\.")
        if not self.by_sni:
            return _Test("host_regex", pattern + "(:[0-9]+)?$")
        return _Test("ssl_sni_matches", hosts.name) if hosts.reach == "exact" else _Test("ssl_sni_regex", pattern + "$")


def _path(paths: Paths) -> list[_Test]:
    word = re.sub(r"""[\\'"#]""", r"\\\g<0>", paths.path)
    if paths.partial:
        return [_Test("path_starts_with", word, case_sensitive=True)]
    if paths.fallback == "text":
        return [_Test("path_starts_with", word)]
    whole = [_Test("path_matches", word, not paths.fallback)] if word else []
    return whole if paths.exact else [*whole, _Test("path_starts_with", word + "/", not paths.fallback)]
