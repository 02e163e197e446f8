"""The review of a plan."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace

from renderer.exposure.scope import can_alter_exposure
from renderer.fragments import layout
from renderer.fragments.reader import Fragments
from renderer.pfsense.findings import Statement
from renderer.pfsense.kinds import Kind
from renderer.pfsense.records import Normalized
from renderer.pfsense.sources import TenantTest
from renderer.pusher.ledger import read_ledger
from renderer.pusher.planning.plan import Plan
from renderer.pusher.planning.request import PlanRequest
from renderer.review.build import build_review
from renderer.review.carried import carried_changes
from renderer.review.history import Versions, history_risks
from renderer.review.model import Review
from renderer.review.side import Side
from renderer.shapes import Record


@dataclass
class _FirewallLookup:
    """The entries of the firewall after the plan, hand-made ones included."""

    config: Record
    fragments: Fragments
    _rows: dict[Kind, dict[str, Record]] = field(default_factory=dict)

    def find(self, kind: Kind, key: str) -> Normalized:
        return kind.fields.normalize(self._by_key(kind).get(key, {}))

    def owned(self, kind: Kind) -> Iterator[Normalized]:
        return (self.find(kind, key) for key in self._by_key(kind) if kind.entry_name(key) in self.fragments.entries)

    def search(self, kind: Kind, test: Callable[[str], object], but: Container[str] = ()) -> Iterator[Normalized]:
        for key, row in self._by_key(kind).items():
            if kind.entry_name(key) not in but and test(str(row)):
                yield kind.fields.normalize(row)

    def _by_key(self, kind: Kind) -> dict[str, Record]:
        if kind not in self._rows:
            self._rows[kind] = {kind.key(row): row for row in kind.records(self.config)}
        return self._rows[kind]


def review_plan(plan: Plan, request: PlanRequest, is_tenant: TenantTest) -> Review:
    """Review a plan. One that cannot be applied as it stands always needs a person."""
    exposure = None
    if any(map(can_alter_exposure, plan.report.changes)):
        from renderer.review.exposure import exposure_of_plan  # noqa: PLC0415

        exposure = exposure_of_plan(plan, request.fragments.entries)
    lookup = _FirewallLookup(plan.transaction.after, request.fragments)
    review = build_review(plan.report, lookup, list(_since_last_apply(plan, request, is_tenant)), exposure)
    refusals, errors = (list(map(str, dict.fromkeys(found))) for found in (plan.refusals, plan.problems.errors))
    review_class = "review" if refusals or errors else review.review_class
    return replace(review, review_class=review_class, refusals=refusals, errors=errors)


def _since_last_apply(plan: Plan, request: PlanRequest, is_tenant: TenantTest) -> Iterator[Statement]:
    """What git says of the changed entries, compared with the commit in the ledger. The firewall stores no sources."""
    names = [change.name for change in plan.report.changes if change.alters_service]
    last = read_ledger(plan.transaction.before.config).get(request.fragments.owner) if names else None
    if not (last and request.commit and request.commit.merge_base(last.commit)):
        return
    base = replace(request.commit, id=last.commit)
    old = Side.of(base.id, base.files({*layout.CARRIED, *(f"{name}.xml" for name in names)}))
    versions = [
        Versions(f"{name}.xml", old.entry(f"{name}.xml"), request.fragments.entries.get(name)) for name in names
    ]
    yield from carried_changes(old, request.fragments)
    yield from history_risks(versions, base, is_tenant)
