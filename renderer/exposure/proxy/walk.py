"""Requests put to the rules of one section, with their sources as sets."""

from collections.abc import Iterator
from typing import NamedTuple

from renderer.exposure.proxy.conditions import NOBODY, Request
from renderer.exposure.proxy.rules import Rule
from renderer.services.filter.traffic.numbers import ANY_ADDRESS
from renderer.services.filter.traffic.sets import Spans


class Flow(NamedTuple):
    """The sources that may get this far, those of them that surely do, and why the others may not."""

    possible: Spans = ANY_ADDRESS
    sure: Spans = ANY_ADDRESS
    doubts: tuple[str, ...] = ()

    def joined(self, other: "Flow") -> "Flow":
        doubts = tuple(dict.fromkeys(self.doubts + other.doubts))
        return Flow(self.possible | other.possible, self.sure | other.sure, doubts)


NO_FLOW = Flow(NOBODY, NOBODY)


def walk(rules: list[Rule], request: Request, flow: Flow) -> Iterator[tuple[Rule | None, Flow]]:
    """Split a flow by the rule that decides it, or None for what passes them all."""
    allowed, stage, skippable = NO_FLOW, -1, NOBODY
    for rule in rules:
        if rule.stage != stage and allowed.possible:
            flow, allowed = flow.joined(allowed), NO_FLOW
        stage = rule.stage
        sure, possible, doubts = _matching(rule, request, flow)
        if not possible:
            continue
        taken = Flow(possible, sure & flow.sure, doubts)
        unsettled = possible
        if rule.effect == "allow":
            allowed, unsettled = allowed.joined(taken), sure
        elif rule.effect == "raw":  # it may allow what a later rule denies
            skippable |= possible
            yield rule, taken
        else:
            yield rule, taken._replace(sure=taken.sure - allowed.possible) if allowed.possible else taken
        gone = sure if rule.effect == "route" or not skippable else sure - skippable
        flow = Flow(flow.possible - gone, flow.sure - unsettled, doubts)
        if not flow.possible and not allowed.possible:
            return
    yield None, flow.joined(allowed) if allowed.possible else flow


def _matching(rule: Rule, request: Request, flow: Flow) -> tuple[Spans, Spans, tuple[str, ...]]:
    """Those of a flow's sources that surely meet the condition, those that may, and the doubts so far."""
    sure = possible = flow.possible
    doubts = [rule.doubt] if rule.doubt else []
    for test in rule.tests:
        surely, possibly = test.holds(request)
        if not possibly:
            return NOBODY, NOBODY, ()
        if surely is not ANY_ADDRESS:
            sure, possible = sure & surely, possible & possibly
        if surely != possibly:
            doubts.append(f"a rule of {rule.owner} depends on {test.doubt or 'patterns that may overlap'}")
    return NOBODY if rule.doubt else sure, possible, tuple(dict.fromkeys((*flow.doubts, *doubts)))
