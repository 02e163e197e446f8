"""The one request that holds what has changed in the cluster: proposing it, withdrawing it and merging it."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from renderer.errors import PfgitopsError, Problems, Where
from renderer.forge.api import ForgeError
from renderer.forge.clone import TITLE, Clone
from renderer.forge.model import Forge, Request, wait_for
from renderer.project.location import fragments_folder, snapshot_path
from renderer.project.tenants import tenant_test
from renderer.review.formats import format_reviews
from renderer.review.model import Review
from renderer.review.of_commits import review_commits

BRANCH = "pfgitops/refresh"
_MARKER = "<!-- pfgitops refresh -->"
_UNMARKED = re.compile("## (No changes|Routine change|Needs review)")  # as an older repository's forge.sh wrote it
_MERGE_REFUSALS = (
    HTTPStatus.METHOD_NOT_ALLOWED,
    HTTPStatus.NOT_ACCEPTABLE,
    HTTPStatus.CONFLICT,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)


@dataclass(frozen=True)
class Proposal:
    """What `propose` did. Without a `number`, it proposed nothing."""

    message: str
    number: int = 0
    commit: str = ""
    review_class: str = "none"
    review: str = ""


@dataclass(frozen=True)
class Merge:
    """What `merge_routine` did."""

    message: str
    merged: bool = False


@dataclass(frozen=True)
class _Standing:
    """The refresh branch on the forge. `obstacle` says what on it is someone else's, and how to clear the way."""

    head: str
    base_head: str
    request: Request | None
    obstacle: str = ""


def propose(forge: Forge, branch: str, problems: Problems, *, scheduled: bool, base: str = "HEAD") -> Proposal:
    """Open, update or close the request into `branch` for what is rendered in the work tree, on top of `base`.

    A `scheduled` run proposes nothing for the snapshot alone. A change that breaches an assertion is proposed all the
    same: its review says so, and it is never routine.
    """
    clone, snapshot = Clone(base), _snapshot()
    commit = clone.commit(fragments_folder(None), snapshot)
    standing = _look(forge, clone, branch)
    request, head = standing.request, standing.head
    if clone.base.merge_base(standing.base_head) != clone.base.id:
        raise PfgitopsError(
            f"nothing was proposed: commit {clone.base.id[:12]} is not on the forge's {branch}, so the {forge.noun} "
            f"would hold changes that its review leaves out. Push it first, or render on the forge's {branch}."
        )
    if not commit:
        return _withdraw(forge, clone, standing)
    review = _review(commit, problems)
    if scheduled and review.review_class == "none":
        if request and _review(head, Problems()).review_class == "none":
            return Proposal(f"Nothing to propose. The {forge.noun} {request.number}, from a manual run, stays open.")
        return _withdraw(forge, clone, standing)
    if standing.obstacle:
        raise PfgitopsError(f"nothing was proposed: {standing.obstacle}")

    # Pushing the same change again would discard its approvals and checks.
    is_same = bool(head) and clone.parents(head) == [clone.base.id]
    is_same = is_same and not clone.differs(head, commit, outside=snapshot if scheduled else [])
    if is_same:
        commit = head
    else:
        clone.push(forge, BRANCH, commit, replacing=head)
    text = format_reviews([review], "markdown")
    body = f"{_MARKER}\n{text}"
    if request and request.body.strip() != forge.as_posted(body).strip():
        forge.describe_request(request.number, body)
    number = request.number if request else forge.open_request(BRANCH, branch, TITLE, body)
    verb = "Opened" if not request else "Kept" if is_same else "Updated"
    message = f"{verb} {forge.noun} {number} at {commit[:12]}. Its class is {review.review_class}."
    return Proposal(message, number, commit, review.review_class, text)


def merge_routine(forge: Forge, branch: str, problems: Problems, *, commit: str = "") -> Merge:
    """Class the refresh request's head, and merge just that commit if it is routine. It must be `commit`, if given."""
    clone = Clone()
    standing = _look(forge, clone, branch, vouched=commit)
    if not standing.request:
        return Merge(f"Nothing was merged: {standing.obstacle or f'no refresh {forge.noun} is open.'}")
    number, head = standing.request.number, standing.head
    if reason := _reason_to_wait(clone, standing, commit, problems):
        return Merge(f"Left {forge.noun} {number} open: {reason}.")
    wait_for(lambda: (request := forge.request(number)).is_checked and request.commit == head)
    try:
        forge.merge_request(number, head)
    except ForgeError as error:
        if error.status not in _MERGE_REFUSALS:
            raise
        Where(problems).warn(f"{error} Check the branch's rules. The next refresh tries again.")
        return Merge(f"Left {forge.noun} {number} open: the forge did not merge it.")
    return Merge(f"Merged {forge.noun} {number} at {head[:12]}.", merged=True)


def _reason_to_wait(clone: Clone, standing: _Standing, expected: str, problems: Problems) -> str:
    head = standing.head
    if expected and head != expected:
        return f"it has moved on from {expected[:12]}"
    if clone.parents(head) != [standing.base_head]:
        return "its base has moved, so the next refresh renders it again"
    if clone.differs(standing.base_head, head, outside=[fragments_folder(None), *_snapshot()]):
        return "it changes more than the fragments and the snapshot"
    review_class = _review(head, problems).review_class
    return "" if review_class == "routine" else f"its class is {review_class}, not routine"


def _look(forge: Forge, clone: Clone, branch: str, vouched: str = "") -> _Standing:
    """With the commit `vouched` for by the run that proposed it, the request may be by that run's account."""
    requests = list(forge.requests_from(BRANCH))
    head, base_head = clone.fetch(forge, BRANCH, branch)
    if not base_head or branch == BRANCH:
        raise PfgitopsError(f"{forge.repository} has no branch {branch} to merge into. Push it, or give --base.")
    for request in requests:
        is_marked = request.body.startswith(_MARKER) or (request.title == TITLE and _UNMARKED.match(request.body))
        if not (is_marked and request.base == branch and (vouched or forge.is_own(request.author))):
            obstacle = f"{forge.noun} {request.number}, by {request.author}, is from {BRANCH} into {request.base}"
            return _Standing(head, base_head, None, f"{obstacle}, and is not this refresh's. Merge or close it.")
    if head and not clone.is_own(head) and clone.base.merge_base(head) != head:
        obstacle = f"someone else has committed to {BRANCH}. Merge or move that work, and then delete the branch."
        return _Standing(head, base_head, None, obstacle)
    return _Standing(head, base_head, requests[0] if requests and head else None)


def _withdraw(forge: Forge, clone: Clone, standing: _Standing) -> Proposal:
    if not standing.request:
        return Proposal("Nothing to propose.")
    forge.close_request(standing.request.number)
    clone.push(forge, BRANCH, "", replacing=standing.head)
    return Proposal(f"Nothing to propose. Closed {forge.noun} {standing.request.number}.")


def _review(commit: str, problems: Problems) -> Review:
    return review_commits(None, f"{commit}^", commit, tenant_test(commit), problems)


def _snapshot() -> list[Path]:
    return [path] if (path := snapshot_path()) else []
