"""What is saved against what is served: the facts of some entries, compared with what their daemon shows."""

from collections.abc import Container, Iterable, Iterator

from renderer.pfsense.changes import Unserved
from renderer.pfsense.facts import Fact, Facts, agrees, with_titles
from renderer.pfsense.service import FirewallService
from renderer.pusher.model import ServiceState
from renderer.shapes import Record

# Entries, each as its kind's folder and its key, as in the ledger.
Held = Container[tuple[str, str]]


class SavedFacts:
    """The facts of one service in one config. `held` are those of the given entries."""

    def __init__(self, service: FirewallService, config: Record, entries: Held) -> None:
        facts = list(service.facts(config))
        self.subjects = {fact.subject for fact in facts}
        self.held = {fact.subject: fact for fact in facts if (fact.kind.folder, fact.key) in entries}

    def expected_after(self, earlier: "SavedFacts") -> Facts:
        """What the daemon must show once it has moved here from an earlier config: these facts, and no leftovers."""
        gone: Facts = dict.fromkeys(subject for subject in earlier.held if subject not in self.subjects)
        return {**gone, **{subject: fact.text for subject, fact in self.held.items()}}


def unserved(name: str, now: ServiceState, facts: Iterable[Fact]) -> Iterator[Unserved]:
    """How a service that is switched on fails to serve these facts. A file and a CARP backup serve nothing."""
    if now.running is False and not now.standby:
        yield Unserved(name, "", "it is not running", None, None)
    if now.observed is None:
        return
    facts = list(facts)
    for fact in facts:
        if not agrees(fact.text, observed := now.observed.get(fact.subject)):
            served = observed and with_titles(observed, facts)
            yield Unserved(name, fact.kind.entry_name(fact.key), fact.title or fact.subject, fact.text, served)


def leftovers(name: str, now: ServiceState, saved: SavedFacts) -> dict[str, Unserved]:
    """By subject, what an apply made a service serve, and it still does, though config.xml no longer has it."""
    return {
        subject: Unserved(name, "", f"{subject} is still served, but no longer saved", None, None)
        for subject in now.verified
        if subject in (now.observed or {}) and subject not in saved.subjects
    }


def remarks(now: ServiceState, subjects: Container[str]) -> list[str]:
    """What is worth knowing about these subjects but is no difference, such as a failing health check."""
    return [f"{subject} {remark}" for subject, remark in now.remarks.items() if subject in subjects]
