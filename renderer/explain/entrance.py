"""The firewall that `explain` puts a request to: a backup's, the one in the facts, or an assumed one."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from renderer.errors import Problems
from renderer.explain.firewall import after_apply
from renderer.explain.index import Rendered
from renderer.explain.passage import passage_lines
from renderer.exposure.join import Join
from renderer.exposure.objects import objects_in
from renderer.exposure.survey import chosen_interfaces
from renderer.facts.overlay import laid_over
from renderer.facts.repository import read_facts_at
from renderer.fragments.reader import Fragments
from renderer.project.settings import DEFAULT_OWNER, Settings
from renderer.pusher.planning.request import PlanRequest
from renderer.pusher.targets.file import FileTarget
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.services.haproxy.routing.requests import HttpRequest

_ASSUMPTION = (
    "The firewall's own rules are not known, so this assumes that each listener can be reached from its interface, "
    "and that those on wan are public. Give --config-xml FILE, or see `pfgitops facts`."
)


class Entrance(NamedTuple):
    """Where a request arrives, and where to learn of the firewall."""

    origin: str | None
    backup: Path | None
    settings: Settings | None
    problems: Problems

    def lines(self, request: HttpRequest, rendered: Rendered) -> Iterator[str]:
        """The request's way through the firewall. Unless that was asked for, nothing if all of it would be assumed."""
        source = self.backup or (self.settings.facts if self.settings else None)
        has_rules = any(entry.kind in (FIREWALL_RULE, PORT_FORWARD) for entry in rendered.entries.values())
        if not (source or has_rules) and self.origin is None:
            return
        fragments = Fragments(self.settings.owner if self.settings else DEFAULT_OWNER, rendered.entries)
        if self.backup:
            wanted = PlanRequest(fragments, None, environment=os.environ)
            config = after_apply(wanted, FileTarget(self.backup).read(), str(source), self.problems)
        else:
            config = laid_over(read_facts_at(source, None) if source else None, fragments)
        origin = "internet" if self.origin is None and not source else self.origin
        join, name = Join(config, objects_in(rendered.entries)), str(source or "the firewall assumed for lack of facts")
        for key, words in chosen_interfaces(join.firewall, origin, name).items():
            yield from ("", f"From {words}", *(f"  {line}" for line in passage_lines(request, join, key)))
        if not source:
            yield from ("", _ASSUMPTION)
