"""From a report to its review. The kinds and their services supply the words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from renderer.errors import first_few
from renderer.pfsense.changes import Change, Report
from renderer.pfsense.findings import RISK_TOPICS, EntryLookup, Sentence, Statement, describe_entry
from renderer.pfsense.kinds import Kind
from renderer.review.model import Exposure, Review, ReviewClass
from renderer.review.remarks import remark_risks
from renderer.services.registry import SERVICES


def build_review(
    report: Report, lookup: EntryLookup, notices: Sequence[Statement] = (), exposure: Exposure | None = None
) -> Review:
    """Review a report. `notices` are risks that the changes alone do not show. They always need a person."""
    review = _review(report, lookup, notices, exposure)
    summaries = [summary for overview in review.overviews for summary in overview.summaries]
    if not summaries:
        return review
    told = {name for summary in summaries for name in summary.entries}
    rest = replace(report, changes=[change for change in report.changes if change.name not in told])
    kept = (notice for notice in notices if notice.topic != "undo" or notice.entry not in told)  # they stay, renamed
    notices = [*kept, *(summary.statement for summary in summaries)]
    return replace(review, abridged=_review(rest, lookup, notices, exposure))


def _review(report: Report, lookup: EntryLookup, notices: Sequence[Statement], exposure: Exposure | None) -> Review:
    changes = report.changes
    overviews = [
        service.overview([change for change in changes if change.kind.service == name], lookup)
        for name, service in SERVICES.items()
    ]
    risks = [
        *(exposure.risks if exposure else ()),
        *notices,
        *(_statement(change, sentence) for change in changes for sentence in _risks(change)),
        *(risk for overview in overviews for risk in overview.risks),
    ]
    statements = [
        *(exposure.statements if exposure else ()),
        *(statement for overview in overviews for statement in overview.statements),
        *(_statement(change, sentence) for change in changes for sentence in _describe(change)),
    ]
    risks.sort(key=lambda risk: list(RISK_TOPICS).index(risk.topic))
    # A deletion may be routine, as that of a node's BGP neighbour is. Its kind decides.
    alarms = [risk for risk in risks if risk.topic != "deletion"]
    return Review(report, _review_class(report, lookup, alarms), risks, statements, overviews, exposure=exposure)


def _statement(change: Change, sentence: Sentence) -> Statement:
    topic, words, *values = sentence
    return Statement(topic, words, tuple(values), change.name, change.sources)


def _risks(change: Change) -> Iterator[Sentence]:
    """What deserves a look in one entry: the pusher's remark, a deletion, and its kind's own risks."""
    risks: list[Sentence] = list(remark_risks(change.remark))
    if change.move and change.move.before:
        risks.append(("order", "moves, which can change what matches first"))
    if change.action == "remove":
        risks.append(("deletion", "is deleted"))
    elif change.alters_service and not change.only_moves:
        risks += change.kind.risks(change)
    return ((topic, f"{change.kind.noun} {{}} {words}", change.key, *values) for topic, words, *values in risks)


def _describe(change: Change) -> Iterator[Sentence]:
    """What the kind says of a change, then the names of the other fields that differ."""
    if (move := change.move) and move.follows:
        yield "order", change.kind.noun + " {} moves too, and so stays {}", change.key, move.after
    elif move and move.before:
        yield "order", change.kind.noun + " {} stood {}, and will stand {}", change.key, move.before, move.after
    if change.only_moves:
        return
    yield from change.kind.describe(change) if change.alters_service else describe_entry(change)
    rest = [name for name in change.differing() if name not in change.kind.described_fields]
    if change.action == "change" and rest:
        yield "entry", change.kind.noun + " {} changes in {}", change.key, first_few(rest, 6)


def _review_class(report: Report, lookup: EntryLookup, alarms: Sequence[Statement]) -> ReviewClass:
    if not (report.changes or report.restarts or alarms):
        return "none"
    return (
        "routine"
        if report.changes and not (alarms or report.unserved) and _is_routine(report.changes, lookup)
        else "review"
    )


def _is_routine(changes: list[Change], lookup: EntryLookup) -> bool:
    """Whether these changes may be merged without a person. Each of their kinds must say so."""
    by_kind: dict[Kind, list[Change]] = defaultdict(list)
    for change in changes:
        if change.remark or not change.alters_service:
            return False
        by_kind[change.kind].append(change)
    return all(kind.is_routine(group, lookup) for kind, group in by_kind.items())
