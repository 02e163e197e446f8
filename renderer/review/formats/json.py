"""A review for scripts. docs/review.md gives the shape."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import get_args

from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Statement
from renderer.review.model import Review, ReviewClass
from renderer.shapes import Record

VERSION = 1


def as_json(reviews: Sequence[Review]) -> str:
    """One document: the review itself, or for several firewalls the gravest class and a list of reviews."""
    document = _review(reviews[0])
    if len(reviews) > 1:
        review_class = max((review.review_class for review in reviews), key=get_args(ReviewClass).index)
        document = {"version": VERSION, "class": review_class, "firewalls": [_review(review) for review in reviews]}
    return json.dumps(document, indent=2).replace("##[", "#\\u0023[")  # a CI runner would read that as a command


def _review(review: Review) -> Record:
    report = review.report
    plan = {"firewall": report.firewall, "digest": report.digest, "refusals": review.refusals, "errors": review.errors}
    unserved = [asdict(difference) | {"text": str(difference)} for difference in report.unserved]
    return {
        "version": VERSION,
        "class": review.review_class,
        **(plan if report.digest else {}),
        **({"unserved": unserved, "updates": report.updates} if report.digest else {}),
        "totals": review.counts,
        "restarts": report.restarts,
        "attention": [_statement(risk) for risk in review.risks],
        "statements": [_statement(statement) for statement in review.statements],
        "entries": [_entry(change) for change in report.changes],
    }


def _statement(statement: Statement) -> Record:
    # A frontend can have thousands of sources and as many statements; `entries` lists them all once.
    sources = statement.sources[:10]
    return {"topic": statement.topic, "text": statement.text(), "entry": statement.entry, "sources": sources}


def _entry(change: Change) -> Record:
    return {
        "entry": change.name,
        "action": change.action,
        "service": change.kind.service,
        "key": change.key,
        "sources": change.sources,
        "note": change.remark,
        "fields": [asdict(field) for field in change.fields()],
    }
