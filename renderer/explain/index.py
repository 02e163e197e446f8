"""A rendering in memory, indexed for `explain`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Self

from renderer.errors import PfgitopsError, Problem, Problems, first_few
from renderer.pfsense.kinds import Entry
from renderer.pfsense.records import Normalized
from renderer.plugins.model.context import EntryClaim
from renderer.project.rendering import Rendering, RenderInputs
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.routing.conditions import read_acls
from renderer.services.haproxy.routing.routes import ProxyRoute, host_sources, is_active, parent_of, read_routes


class Rendered:
    """The entries by name, their normalized records, the active frontends by parent, and each object's problems."""

    def __init__(self, rendering: Rendering, problems: Problems) -> None:
        self.context = rendering.context
        self.entries = {entry.name: entry for entry in rendering.entries}
        self.normalized_records = {
            name: entry.kind.fields.normalize(entry.record) for name, entry in self.entries.items()
        }
        self.groups: dict[str, dict[str, Normalized]] = defaultdict(dict)
        for name, normalized in self.normalized_records.items():
            if self.entries[name].kind is FRONTEND and is_active(normalized):
                self.groups[parent_of(normalized)][name] = normalized
        self.problems: dict[str, list[Problem]] = defaultdict(list)
        for problem in dict.fromkeys(problems):
            self.problems[problem.subject].append(problem)
        self._acls = cache(lambda parent: read_acls(self.groups.get(parent, {}).values()))
        self._hosts = {name: host_sources(entry.notes) for name, entry in self.entries.items()}

    @classmethod
    def of(cls, inputs: RenderInputs, problems: Problems) -> Self:
        """Render. An object in error is what one wants explained, so the others are rendered without it."""
        found = Problems()
        try:
            return cls(inputs.render(found), found)
        except PfgitopsError as error:
            if "-" in map(str, inputs.files):  # standard input cannot be read again
                raise
            errors, found = error.problems, Problems()
        rendering = replace(inputs, keep_going=True).render(found)
        problems += (
            replace(problem, severity="warning", message=f"stops `render`: {problem.message}") for problem in errors
        )
        return cls(rendering, found)

    def sources(self, name: str, host: str = "") -> tuple[str, ...]:
        """The objects behind an entry, or behind one host of a compact frontend."""
        return self._hosts[name].get(host) or self.entries[name].sources

    def routes(self, name: str) -> Iterator[ProxyRoute]:
        """A frontend's routes, by the ACLs of all the frontends under its parent."""
        frontend = self.normalized_records[name]
        return read_routes(frontend, self._acls(parent_of(frontend)))

    def claims_of(self, name: str) -> list[EntryClaim]:
        """The claims for an entry, those that lost included."""
        return [claim for claim in self.context.claims if claim.entry.name == name]

    def place(self, subject: str) -> str:
        """An object, with its file and line."""
        found = self.context.cluster.objects.get(subject)
        if not (found and found.file):
            return subject
        return f"{subject} at {found.file}:{found.line}" if found.line else f"{subject} at {found.file}"

    def attribution(self, entry: Entry, host: str = "") -> str:
        """An entry's name and its objects, to end a line with."""
        return f"  ({entry.name}, from {first_few(self.sources(entry.name, host))})"
