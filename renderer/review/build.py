"""From a report to its review."""

from collections.abc import Sequence

from renderer.pfsense.changes import Report
from renderer.pfsense.findings import Statement, Surroundings
from renderer.review.model import Class, Review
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


def judge(report: Report, surroundings: Surroundings, notices: Sequence[Statement] = ()) -> Review:
    """Review a report. `notices` are changes outside the entries, which always need a person."""
    changes, rerouting = report.changes, Rerouting(report.changes)
    routes = list(rerouting.changes())
    attention = [
        *notices,
        *(each for change in changes for each in entry_attention(change)),
        *rerouting.hosts(surroundings),
    ]
    statements = [
        *(each for route in routes for each in route_statements(route)),
        *(each for change in changes for each in entry_statements(change)),
    ]
    attention.sort(key=lambda each: list(TOPICS).index(each.topic))
    return Review(report, _grade(report, surroundings, notices), attention, statements, routes, surroundings)


def _grade(report: Report, surroundings: Surroundings, notices: Sequence[Statement]) -> Class:
    if not (report.changes or report.restarts or notices):
        return "none"
    return "routine" if report.changes and not notices and is_routine(report.changes, surroundings) else "review"
