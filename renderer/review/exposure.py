"""What a change makes reachable, for `plan` and `diff`. It is imported only if the change can alter that."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace

from renderer.errors import PfgitopsError, Problems
from renderer.exposure import analysis, scope
from renderer.exposure.breaches import Inspection
from renderer.exposure.model import Reach
from renderer.exposure.objects import objects_in
from renderer.exposure.targets import without_moved_targets
from renderer.facts.assumed import ASSUMPTION
from renderer.facts.repository import configs_to_compare, has_same_facts
from renderer.fragments.reader import Fragments
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Statement
from renderer.pfsense.kinds import Entry
from renderer.pusher.planning.assertions import inspections
from renderer.pusher.planning.plan import Plan
from renderer.review.breaches import Pair, breach_statements
from renderer.review.model import Exposure
from renderer.review.reach import reach_statements
from renderer.review.side import Side


def exposure_of_plan(plan: Plan, wanted: Mapping[str, Entry]) -> Exposure:
    """What a plan does to the firewall's exposure."""
    return _or_unknown(lambda: _between([inspections(plan, wanted)], plan.report.changes))


def exposure_of_commits(old: Side, new: Side, changes: list[Change], problems: Problems) -> Exposure:
    """What the changes do to the exposure of the firewall that the facts describe, or else of an assumed one."""
    exposure = _or_unknown(lambda: _of_commits(old, new, changes, problems))
    unchecked = Statement("breach", "the assertions cannot be checked, since the analysis failed.", ())
    return replace(exposure, breaches=[unchecked]) if exposure.fault and new.assertions else exposure


def _of_commits(old: Side, new: Side, changes: list[Change], problems: Problems) -> Exposure:
    base, head = (side.commit.id if side.commit else None for side in (old, new))
    assert base  # noqa: S101 - only the head can be the work tree
    may_narrow = not new.assertions and has_same_facts(base, head)
    before, after = _entries(old, new, scope.bystanders(changes, old.files, new.files) if may_narrow else ())
    if new.faults.errors:
        return Exposure(fault=str(new.faults.errors[0]))
    owner = new.owner() or old.owner()
    was, now = Fragments(owner, before, assertions=old.assertions), Fragments(owner, after, assertions=new.assertions)
    found = configs_to_compare(base, head, was, now, problems)
    objects = objects_in(before), objects_in(after)
    pairs = [
        (Inspection(one.before, objects[0], one.assumed), Inspection(one.after, objects[1], one.assumed))
        for one in found
    ]
    assumed = any(one.assumed for one in found)
    exposure = _between(pairs, changes, audit=not assumed)
    is_told = assumed and (exposure.gained or exposure.lost)
    notes = list(_assumptions(after)) if is_told else exposure.notes
    breaches, remarks = breach_statements(was, now, pairs, head, problems) if new.assertions else ([], [])
    return replace(exposure, assumed=assumed, notes=[*notes, *remarks], breaches=breaches)


def _assumptions(entries: Mapping[str, Entry]) -> Iterator[Statement]:
    yield Statement("exposure", ASSUMPTION, ())
    for name in scope.hand_made_parents(entries):
        yield Statement("exposure", "frontend {} is not among the fragments, so where it listens is a guess", (name,))


def _entries(old: Side, new: Side, left_out: Container[str]) -> tuple[dict[str, Entry], dict[str, Entry]]:
    """The entries of both sides that the analysis reads. A file that both have is parsed once."""
    after = {path: new.entry(path) for path in sorted(new.files) if scope.is_analysed(path) and path not in left_out}
    before = {
        path: after[path] if new.files.get(path) == old.files[path] else old.entry(path)
        for path in sorted(old.files)
        if scope.is_analysed(path) and path not in left_out
    }
    first, second = ({entry.name: entry for entry in side.values() if entry} for side in (before, after))
    return first, second


def _between(pairs: Sequence[Pair], changes: Sequence[Change], *, audit: bool = True) -> Exposure:
    """What becomes reachable in any pair of configs, what stops being so in the last, and its idle new listeners."""
    gains: list[Reach] = []
    for before, after in pairs:
        gained, lost = without_moved_targets(*analysis.changed(before, after), changes)
        gains += gained
    listening = {change.name: change for change in changes if audit and scope.adds_listener(change)}
    notes = [
        Statement("exposure", "{}: {}", (entry, problem), entry, listening[entry].sources)
        for entry, problem in (analysis.findings_of(after.join) if listening else ())
        if entry in listening
    ]
    return Exposure(reach_statements(gains, gained=True), reach_statements(lost, gained=False), notes)


def _or_unknown(analyse: Callable[[], Exposure]) -> Exposure:
    """A hand-made config can hold anything. If it defeats the analysis, the review says so, and needs a person."""
    try:
        return analyse()
    except (PfgitopsError, OSError):
        raise
    except Exception as error:  # noqa: BLE001
        return Exposure(fault=f"{type(error).__name__}: {error}")
