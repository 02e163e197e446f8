"""One filter rule: the words that ask for it, its name, and its claim."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from renderer.cluster.kinds.base import KubeObject
from renderer.errors import Problems, Where, quoted
from renderer.pfsense.addresses import port_span
from renderer.pfsense.fields import Field
from renderer.pfsense.kinds import Entry, Kind
from renderer.plugins.build.overlaps import check_overlaps
from renderer.plugins.model.access import Endpoint, endpoint
from renderer.plugins.model.context import EntryClaim, RenderContext
from renderer.plugins.model.templates import Draft
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.services.filter.rules.fields import INTERFACE, is_alias, port_text
from renderer.services.filter.rules.names import described, link_for, tracker_for
from renderer.shapes import Boolean, ListOf, Parsed, Record, Shape, Text

# Derived names have a dot, so none can be a declared one.
NAME = Text(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", "up to 40 letters, digits, '-' and '_'", required=True)
INTERFACE_NAME = Text(INTERFACE, "pfSense's own name for it: wan, lan, opt1 and so on")
ENDPOINTS = ListOf(Parsed(endpoint), commas=True)
OPTIONS: dict[str, Shape] = {
    "log": Boolean(doc="Whether to log what it matches."),
    "disabled": Boolean(doc="Whether to keep it on the firewall, switched off."),
    "description": Field(doc="More text for its description, which starts with its name."),
}
_KEYS = {
    "source": "from",
    "destination": "to",
    "descr": "description",
    "natreflection": "reflection",
    "local-port": "targetPort",
}


def ports_of(text: str) -> range:
    """The ports of `443`, `8000-8010` or `8000:8010`. Raises ValueError for anything else."""
    if not (ports := port_span(text.strip())):
        raise ValueError(f"{quoted(text)} is not valid. Use one port from 1 to 65535, or a range such as 8000-8010.")
    return ports


def rule_port(text: str) -> str:
    """A port, a range or a port alias, as a rule spells it. Raises ValueError for anything else."""
    if text.lower() == "any":
        raise ValueError("'any' would be taken for an alias. For every port, remove the key.")
    return text if is_alias(text) else port_text(ports_of(text))


def derived_name(name: str, *matched: str) -> str:
    """The name of one of several rules. It depends on what the rule matches, and not on the others."""
    digest = hashlib.sha256(" ".join((name, *matched)).encode()).hexdigest()[:6]
    return f"{re.sub('^[^A-Za-z0-9]|[^A-Za-z0-9._-]', 'x', name)[:45]}.{digest}"


@dataclass(frozen=True)
class Rule:
    """A rule as pfSense takes it. One that `is_linked` belongs to the forward of the same name."""

    name: str
    interface: str
    action: str
    family: str
    protocol: str
    source: Endpoint
    destination: Endpoint
    port: str
    description: str = ""
    log: bool = False
    disabled: bool = False
    is_linked: bool = False

    def variables(self) -> Record:
        """What its template is told."""
        return vars(self) | {
            "source": self.source.fields(),
            "destination": self.destination.fields(self.port),
            "label": described(self.name, is_linked=self.is_linked),
            "tracker": tracker_for(self.name),
            "link": link_for(self.name) if self.is_linked else "",
        }

    def claim(self, origin: KubeObject, where: Where, context: RenderContext, also: tuple[str, ...] = ()) -> None:
        claim_checked(FIREWALL_RULE, Draft("firewall-rule", self.variables()), origin, where, context, also)


def claim_checked(  # noqa: PLR0913, PLR0917
    kind: Kind, draft: Draft, origin: KubeObject, where: Where, context: RenderContext, also: tuple[str, ...]
) -> bool:
    """Ask for a rule or forward, and say whether it passed its kind's checks. What fails is reported at `where`."""
    here = replace(where, problems=Problems())
    record = context.compose(draft, (origin.subject, *also), kind.fields, kind.check)
    if kind.fields.read(record, here) and not here.problems:
        kind.check(record, here)
    where.problems += (replace(problem, field=_in_users_words(problem.field)) for problem in here.problems)
    if not here.problems:
        context.claim(kind, record, origin, where, also)
    return not here.problems


def _in_users_words(field: str) -> str:
    return re.sub(rf"(?<=\.)({'|'.join(_KEYS)})$", lambda tag: _KEYS[tag[1]], field)


def claim_rules(entries: Iterable[Entry], context: RenderContext) -> list[EntryClaim]:
    """Make the rules and forwards that were asked for, given the other entries as they are rendered.

    Two of one name are an error rather than a conflict, since the loser may be a block.
    """
    if not context.access:
        return []
    known, by_name = len(context.claims), {entry.name: entry for entry in entries}
    for request in context.access:
        request.claim(by_name)
    winners: dict[str, EntryClaim] = {}
    for claim in sorted(context.claims[known:], key=EntryClaim.order):
        if (winner := winners.setdefault(claim.entry.name, claim)) is not claim:
            what = f"{claim.entry.kind.noun} {claim.entry.key!r}"
            claim.where.error(f"{what} is also declared by {winner.origin.subject}. Rename or remove one.")
    check_overlaps([claim for claim in winners.values() if claim.entry.kind is PORT_FORWARD])
    return list(winners.values())
