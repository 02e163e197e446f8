"""The review of a plan."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from renderer.fragments.reader import Fragments
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.kinds import FRONTEND, Kind
from renderer.pusher.planning.plan import Plan
from renderer.review.build import build_review
from renderer.review.model import Review
from renderer.services.haproxy.routing.routes import host_sources, mentions
from renderer.shapes import Record


@dataclass
class _Firewall:
    """The firewall after the plan. Hand-made frontends count, since they lead to our backends."""

    config: Record
    fragments: Fragments
    _rows: dict[Kind, dict[str, Record]] = field(default_factory=dict)

    def find(self, kind: Kind, key: str) -> Record:
        return kind.fields.normalize(self._by_key(kind).get(key, {}))

    def each(self, kind: Kind, naming: str = "") -> Iterator[Record]:
        for key, row in self._by_key(kind).items():
            counts = kind is FRONTEND or kind.entry_name(key) in self.fragments.entries
            if counts and (not naming or any(value == naming for _, value in tree.leaves(row))):
                yield kind.fields.normalize(row)

    def frontends(self, hosts: set[str], but: set[str]) -> Iterator[Record]:
        for key, row in self._by_key(FRONTEND).items():
            if FRONTEND.entry_name(key) not in but and mentions(str(row.get("ha_acls")), hosts):
                yield FRONTEND.fields.normalize(row)

    def _by_key(self, kind: Kind) -> dict[str, Record]:
        if kind not in self._rows:
            self._rows[kind] = {kind.key(row): row for row in tree.rows(self.config, *kind.path)}
        return self._rows[kind]


def review_plan(plan: Plan, fragments: Fragments) -> Review:
    """Review a plan. One that cannot be applied as it stands always needs a person."""
    report = replace(plan.report, changes=[_with_hosts(change, fragments) for change in plan.report.changes])
    review = build_review(report, _Firewall(plan.transaction.after, fragments))
    refusals, errors = ([str(each) for each in dict.fromkeys(found)] for found in (plan.refusals, plan.problems.errors))
    return replace(
        review, review_class="review" if refusals or errors else review.review_class, refusals=refusals, errors=errors
    )


def _with_hosts(change: Change, fragments: Fragments) -> Change:
    entry = fragments.entries.get(change.name)
    return replace(change, hosts=host_sources(entry.notes)) if entry and "hosts" in entry.notes else change
