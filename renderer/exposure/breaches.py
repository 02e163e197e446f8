"""Holding a firewall to its assertions. What is uncertain is never taken for closed, nor for open."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from renderer.errors import first_few, quoted, suggestion
from renderer.exposure.analysis import Analysis
from renderer.exposure.assertions import INTERNET, Assertion
from renderer.exposure.compare import difference
from renderer.exposure.evidence import Evidence, offence, shortfall
from renderer.exposure.matching import forbidden, serves_most, serving
from renderer.exposure.model import ANY_HOST, Reach
from renderer.services.filter.traffic.sets import Spans
from renderer.services.filter.traffic.site import Site


@dataclass(frozen=True)
class Breach:
    """An assertion that does not hold. `rows` are the connections that it forbids; a `reaches` has none."""

    assertion: Assertion
    evidence: Evidence
    rows: list[Reach] = field(default_factory=list)
    is_checked: bool = True
    """False if the assertion's interface is not known."""
    nearness: int = 0
    """How near a `reaches` is to holding: 2 if most sources may get through, 1 if some do, and 0 if none."""

    @property
    def sentence(self) -> Evidence:
        verdict = "is breached" if self.is_checked else "cannot be checked"
        return Evidence(f"the assertion {{}} {verdict}: ", (str(self.assertion),)) + self.evidence

    def __str__(self) -> str:
        return self.sentence.words.format(*self.sentence.values)


@dataclass
class Inspection(Analysis):
    """One config, as assertions see it. `assumed` says that no facts lie under it."""

    assumed: bool = False

    @cached_property
    def site(self) -> Site:
        return self.join.site

    def breach(self, assertion: Assertion) -> Breach | None:
        """How an assertion fails to hold, if it does."""
        if self.assumed and assertion.origin.lower() not in (INTERNET, "wan"):
            return Breach(
                assertion, Evidence("without facts, only wan is known. See `pfgitops facts`."), is_checked=False
            )
        if not (keys := self.site.origins(assertion.origin)):
            known = [INTERNET, *self.site.interfaces, *self.site.groups]
            fix = suggestion(assertion.origin, known) or f" Use one of: {', '.join(known)}."
            evidence = Evidence("the firewall has no interface {}. {}", (quoted(assertion.origin), fix.strip()))
            return Breach(assertion, evidence, is_checked=False)
        rows = [row for row in self.rows if row.interface in keys]
        if self.assumed:
            rows = [fitted for row in rows for fitted in self._on_any_listener(row, assertion)]
        if assertion.verb != "reaches":
            return self.forbidding(assertion, rows)
        (traffic,) = assertion.traffic
        found = list(serving(traffic, rows))
        if serves_most([row for row in found if row.certain], traffic, self.site):
            return None
        nearness = bool(found) + serves_most(found, traffic, self.site)
        return Breach(assertion, shortfall(traffic, found, first_few(keys)), nearness=nearness)

    def forbidding(self, assertion: Assertion, rows: Sequence[Reach]) -> Breach | None:
        """The breach of a `never` or an `only` by these rows. Its example is a certain one, if there is any."""
        found = sorted(forbidden(assertion, rows), key=lambda row: (not row.certain, row.host is None))
        return Breach(assertion, offence(assertion, found, self.site), found) if found else None

    def _on_any_listener(self, row: Reach, assertion: Assertion) -> Iterator[Reach]:
        """Without facts, a hand-made parent's port is made up. So it fits any URL, and breaches no list of ports."""
        if not row.way or self.objects(row.way.entries[0], None) is not None:
            yield row
        elif assertion.verb == "reaches" or (assertion.verb == "never" and assertion.traffic[0].host):
            ports, scheme = assertion.traffic[0].ports, assertion.traffic[0].scheme
            packets = row.packets._replace(ports=Spans.of(ports[0])) if ports else row.packets
            yield row._replace(packets=packets, tls=scheme != "http")


def breaches(assertions: Sequence[Assertion], firewall: Inspection) -> list[Breach]:
    """The assertions that do not hold on a firewall."""
    return [breach for assertion in assertions if (breach := firewall.breach(assertion))]


def judge(assertions: Sequence[Assertion], before: Inspection, after: Inspection) -> Iterator[tuple[Breach, bool]]:
    """Each breach after a change, and whether the change introduces or widens it. The example is then a new one."""
    for breach in breaches(assertions, after):
        if not breach.is_checked or before.config == after.config:
            yield breach, False
        elif (earlier := before.breach(breach.assertion)) is None or breach.nearness < earlier.nearness:
            yield breach, True
        else:
            wider = after.forbidding(breach.assertion, _gained(earlier.rows, breach.rows))
            yield wider or breach, wider is not None


def _gained(before: list[Reach], after: list[Reach]) -> list[Reach]:
    """What is new. A name's own route is, even beside a default backend, since it outlasts the mending of that."""
    earlier, later = ([row for row in rows if row.host not in (None, ANY_HOST)] for rows in (before, after))
    return difference(earlier, later)[0] or difference(before, after)[0]
