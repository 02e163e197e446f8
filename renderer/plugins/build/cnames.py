"""Following CNAMEs. A host override cannot hold one, so a name takes the answer of the name that it points to."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from renderer.errors import quoted
from renderer.plugins.model.context import DnsClaim


def follow_cnames(claims: Mapping[str, list[DnsClaim]]) -> dict[str, list[DnsClaim]]:
    """The claims that have an answer, for each name of one DNS service. A name's first claim is its winner."""
    answered: dict[str, list[DnsClaim]] = {}
    for name in _targets_first(claims):
        answered[name] = [found for claim in claims[name] if (found := _followed(claim, claims, answered))]
    return {name: answered[name] for name in claims if answered[name]}


def _targets_first(claims: Mapping[str, list[DnsClaim]]) -> Iterator[str]:
    """Each name after those that it points to, as far as loops allow."""
    seen: set[str] = set()
    pending = [(name, False) for name in sorted(claims, reverse=True)]
    while pending:
        name, is_ready = pending.pop()
        if is_ready:
            yield name
        elif name in claims and name not in seen:
            seen.add(name)
            pending += [(name, True), *((claim.cname, False) for claim in claims[name] if claim.cname)]


def _followed(
    claim: DnsClaim, claims: Mapping[str, list[DnsClaim]], answered: Mapping[str, list[DnsClaim]]
) -> DnsClaim | None:
    if not claim.cname:
        return claim
    if targets := answered.get(claim.cname):
        winner = targets[0]
        followed = winner.followed or (winner.origin.subject,)
        return replace(claim, addresses=winner.addresses, alias_of=winner.alias_of, followed=followed)
    is_loop = claim.cname in claims and claim.cname not in answered
    reason = "leads back to it" if is_loop else "is not published here"
    outcome = f"so it points to {claim.answer}" if claim.answer else "and a host override cannot hold a CNAME"
    claim.where.skip(f"{claim.name} is a CNAME to {quoted(claim.cname)}, which {reason}, {outcome}")
    return claim if claim.answer else None
