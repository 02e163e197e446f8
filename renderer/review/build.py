"""From a report to its review."""

from collections.abc import Sequence

from renderer.pfsense.changes import Report
from renderer.pfsense.findings import EntryLookup, Statement
from renderer.review.model import Review, ReviewClass
from renderer.review.routine import is_routine
from renderer.services.haproxy.describe import entry_statements
from renderer.services.haproxy.risks import entry_attention
from renderer.services.haproxy.routing.changes import Rerouting, route_statements

# The topics that deserve a look, the gravest first, each with its noun for the totals.
TOPICS = {
    "owner": "ownership change",
    "listener": "new listener",
    "raw": "raw text change",
    "certificate": "certificate change",
    "remark": "marked entry",
    "deletion": "deletion",
    "host": "new host",
}


def build_review(report: Report, lookup: EntryLookup, notices: Sequence[Statement] = ()) -> Review:
    """Review a report. `notices` are changes outside the entries, which always need a person."""
    changes, rerouting = report.changes, Rerouting(report.changes)
    routes = list(rerouting.changes())
    risks = [
        *notices,
        *(each for change in changes for each in entry_attention(change)),
        *rerouting.hosts(lookup),
    ]
    statements = [
        *(each for route in routes for each in route_statements(route)),
        *(each for change in changes for each in entry_statements(change)),
    ]
    risks.sort(key=lambda each: list(TOPICS).index(each.topic))
    return Review(report, _review_class(report, lookup, notices), risks, statements, routes, lookup)


def _review_class(report: Report, lookup: EntryLookup, notices: Sequence[Statement]) -> ReviewClass:
    if not (report.changes or report.restarts or notices):
        return "none"
    return "routine" if report.changes and not notices and is_routine(report.changes, lookup) else "review"
