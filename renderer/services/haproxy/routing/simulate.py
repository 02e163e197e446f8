"""The way of a request through one parent frontend, in the order in which pfSense writes the rules."""

from collections.abc import Iterator
from typing import NamedTuple

from renderer.pfsense import tree
from renderer.pfsense.records import Normalized
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.routing.conditions import (
    Check,
    Term,
    action_text,
    describe_condition,
    is_compact,
    read_acls,
    read_actions,
)
from renderer.services.haproxy.routing.requests import HttpRequest, meets, term_is_true

_ANSWERS = ("_deny", "_tarpit", "_auth", "_redirect", "_reject", "_use-service")
BY_CERTIFICATE = ("ssloffloadacl", "ssloffloadacl_an", "ssloffloadacladditional", "ssloffloadacladditional_an")


class Step(NamedTuple):
    """An action that applies to the request. With an `unknown_condition`, it applies only if that is true."""

    entry: str
    action: Normalized
    terms: list[Term]
    unknown_condition: str = ""

    @property
    def name(self) -> str:
        return tree.text(self.action, "action")

    @property
    def backend(self) -> str:
        return tree.text(self.action, "use_backendbackend")

    @property
    def text(self) -> str:
        return action_text(self.action)

    @property
    def answers(self) -> bool:
        """Whether HAProxy deals with the request itself."""
        return self.name.endswith(_ANSWERS)

    @property
    def stage(self) -> int:
        """When it runs: rules on connections first, then on content, on requests, the routes, and the defaults."""
        if self.backend:
            return 3 if self.terms else 4
        return 0 if self.name.startswith("tcp-request_connection") else 1 if self.name.startswith("tcp-") else 2


class Journey(NamedTuple):
    """The steps taken. `rivals` are routes of other frontends that would win if the firewall listed them first."""

    steps: list[Step]
    rivals: list[Step]


def follow(request: HttpRequest, members: dict[str, Normalized]) -> Journey:
    """Put a request to the active frontends of one parent, given by their entries' names."""
    matching = sorted(_matching(request, members), key=lambda step: step.stage)
    defaults = [step for step in matching if step.backend and not step.terms]
    steps: list[Step] = []
    passed = set()
    for step in [*matching[: len(matching) - len(defaults)], *defaults[-1:]]:  # of several defaults, the last wins
        if step.stage in passed:
            continue
        steps.append(step)
        if not step.unknown_condition and (step.backend or step.answers):
            peers = (peer for peer in matching if peer.stage == step.stage and peer.entry != step.entry)
            return Journey(steps, [peer for peer in peers if peer.backend != step.backend])
        if not step.unknown_condition and step.name.endswith(("_allow", "_accept")):
            passed.add(step.stage)
    return Journey(steps, [])


def _matching(request: HttpRequest, members: dict[str, Normalized]) -> Iterator[Step]:
    acls = read_acls(members.values())
    for name, frontend in members.items():
        actions = read_actions(frontend, acls)
        if default := frontend.get("backend_serverpool"):
            actions.append(({"action": "use_backend", "use_backendbackend": default}, [[]]))
        if is_primary(frontend) and "advanced" in frontend:
            yield Step(name, {"action": "advanced"}, [])
        for action, condition in actions:
            if "response" not in tree.text(action, "action") and not is_compact(action):
                yield from _step(request, Step(name, action, []), condition, frontend)


def _step(request: HttpRequest, step: Step, condition: list[list[Term]], frontend: Normalized) -> Iterator[Step]:
    also = _certificate_term(frontend)
    condition = [*condition[:-1], condition[-1] + also]
    met = [(meets(request, terms), terms) for terms in condition]
    if sure := [terms for answer, terms in met if answer]:
        yield step._replace(terms=sure[0])
    elif unsure := [terms for answer, terms in met if answer is None]:
        unknown_condition = describe_condition(
            [[term for term in terms if term_is_true(request, term) is None] for terms in unsure]
        )
        yield step._replace(terms=unsure[0], unknown_condition=unknown_condition)


def _certificate_term(frontend: Normalized) -> list[Term]:
    """The test of the host against the certificate's names, which some flags make pfSense add to every action."""
    tested = any(flag in frontend for flag in BY_CERTIFICATE)
    return [Term((Check("the certificate names the host"),))] if tested else []
