"""The rules of a frontend or a backend that decide a request's way, in the order in which HAProxy runs them."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from renderer.exposure.proxy import raw
from renderer.exposure.proxy.conditions import Client, Test, read_test
from renderer.exposure.proxy.names import Region
from renderer.pfsense import tree
from renderer.pfsense.kinds import Kind
from renderer.services.filter.traffic.site import Site
from renderer.services.haproxy.fields import ACL_TYPES, is_primary
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.haproxy.routing.conditions import SET_HOST, AclCondition, Check, Term, read_acls, read_actions
from renderer.services.haproxy.routing.simulate import BY_CERTIFICATE
from renderer.shapes import Record


class Stage(IntEnum):
    """HAProxy runs all rules of one stage before any of the next."""

    CONNECTION = 0
    CONTENT = 1
    REQUEST = 2
    STATS = 3
    ROUTE = 4
    DEFAULT = 5


class Rule(NamedTuple):
    """What happens if all tests hold. With a `doubt`, it may not. `owner` is its frontend or backend, in words."""

    stage: Stage
    effect: str
    tests: tuple[Test, ...]
    entry: str
    owner: str
    backend: str = ""
    doubt: str = ""

    @property
    def needs_host(self) -> bool:
        return any(test.needs_host for test in self.tests)


_STAGES = {"tcp-request_connection": Stage.CONNECTION, "tcp-request_content": Stage.CONTENT}
_STAGES |= {"http-request": Stage.REQUEST}
_EFFECTS = {"deny": "deny", "tarpit": "deny", "reject": "deny", "allow": "allow", "accept": "allow"}
_EFFECTS |= {"redirect": "redirect", "auth": "answer", "use-service": "answer", "lua": "raw"}
_REWRITES = ("http-request_set-path", "http-request_set-uri", "http-request_replace-path")
_BY_CERTIFICATE = Term((Check("aclcrt"),))


class Section:
    """One section of haproxy.cfg: a backend, or the active frontends of one parent. `mode` is the parent's type."""

    def __init__(self, kind: Kind, members: list[Record], mode: str, site: Site, client: Client) -> None:
        self.mode, self._kind, self._site, self._client = mode, kind, site, client
        tables = [self._table(member) for member in members]
        actions = [action for table in tables for action in table["a_actionitems"]]
        self.rewrites = any(action.get("action") in _REWRITES for action in actions)
        self._sets_host = any(action.get("customcustomaction") == SET_HOST for action in actions)
        self._offloads = any("extaddr_ssl" in row for one in members for row in tree.rows(one, "a_extaddr", "item"))
        acls = read_acls(tables)
        found = [rule for member in members for rule in self._raw_text(member)]
        found += self._accepting(members, {row["expression"] for table in tables for row in table["ha_acls"]})
        for member, table in zip(members, tables, strict=True):
            found += self._rules(member, read_actions(table, acls))
        defaults = [rule for rule in found if rule.stage == Stage.DEFAULT]  # of several, the last wins
        self.rules = sorted((rule for rule in found if rule.stage != Stage.DEFAULT), key=lambda rule: rule.stage)
        self.rules += defaults[-1:]
        self._by_label: dict[str, list[int]] = defaultdict(list)
        for number, rule in enumerate(self.rules):
            for label in next((test.hosts for test in rule.tests if test.needs_host), [""]):
                self._by_label[label].append(number)

    def near(self, region: Region) -> list[Rule]:
        """The rules that can apply to these names."""
        numbers = {n for label in ("", *region.fitting, *region.unsure) for n in self._by_label.get(label, ())}
        return [self.rules[number] for number in sorted(numbers)]

    def _table(self, member: Record) -> Record:
        """The ACLs that pfSense writes in this mode, and the actions."""
        acls = tree.rows(member, "ha_acls" if self._kind is FRONTEND else "a_acl", "item")
        written = [row for row in acls if self.mode in ACL_TYPES.get(row.get("expression", ""), ())]
        return {"ha_acls": written, "a_actionitems": tree.rows(member, "a_actionitems", "item")}

    def _rule(self, member: Record, stage: Stage, effect: str, doubt: str = "") -> Rule:
        name = tree.text(member, "name")
        owner = f"{self._kind.noun} {name}"
        return Rule(stage, effect, (), self._kind.entry_name(name), owner, doubt=doubt and f"{owner} {doubt}")

    def _raw_rule(self, member: Record, text: str, doubt: str) -> Rule:
        return self._rule(member, Stage.CONNECTION, "deny" if text == raw.REFUSES else "raw", doubt)

    def _raw_text(self, member: Record) -> Iterator[Rule]:
        field = "advanced" if self._kind is FRONTEND else "advanced_backend"
        if field in member and is_primary(member):
            yield self._raw_rule(member, tree.decoded(member, field), "has raw text")

    def _accepting(self, members: list[Record], expressions: set[str]) -> Iterator[Rule]:
        """With a test of SNI or of the traffic, pfSense accepts the content before any action can reject it."""
        if any(expression.startswith("ssl_sni_") for expression in expressions):
            yield self._rule(members[0], Stage.CONTENT, "allow")
        elif any(expression.startswith("traffic_is_") for expression in expressions):
            yield self._rule(members[0], Stage.CONTENT, "allow", "tests the kind of traffic")

    def _rules(self, member: Record, actions: list[tuple[Record, AclCondition]]) -> Iterator[Rule]:
        if default := member.get("backend_serverpool"):
            actions.append(({"action": "use_backend", "use_backendbackend": default}, [[]]))
        has_certificate = self._offloads and self.mode == "http" and (is_primary(member) or "ssloffload" in member)
        also = [_BY_CERTIFICATE] if has_certificate and any(flag in member for flag in BY_CERTIFICATE) else []
        for action, condition in actions:
            for terms in (*condition[:-1], condition[-1] + also):
                if rule := self._action(member, action, has_terms=bool(terms)):
                    stage = Stage.REQUEST if action["action"] == "custom" else rule.stage
                    yield rule._replace(tests=tuple(self._test(term, stage) for term in terms))
        if "stats_enabled" in member and self.mode == "http":
            page = Term((Check("", "path", "starts_with", (member.get("stats_uri", "/haproxy?stats"),)),))
            yield self._rule(member, Stage.STATS, "stats")._replace(tests=(self._test(page, Stage.STATS),))

    def _action(self, member: Record, action: Record, *, has_terms: bool) -> Rule | None:
        name = tree.text(action, "action")
        if name == "use_backend":
            backend = tree.text(action, "use_backendbackend")
            doubt = "takes a backend's name from the request" if "%" in backend else ""
            return self._rule(member, Stage.ROUTE if has_terms else Stage.DEFAULT, "route", doubt)._replace(
                backend=backend
            )
        if name == "custom":
            text = action.get("customcustomaction", SET_HOST)
            return None if text == SET_HOST else self._raw_rule(member, text, "has a custom action")
        family, _, verb = name.rpartition("_")
        stage, effect = _STAGES.get(family), _EFFECTS.get(verb)
        if stage is None or effect is None or (stage == Stage.REQUEST and self.mode != "http"):
            return None
        return self._rule(member, stage, effect, "runs a Lua function" if effect == "raw" else "")

    def _test(self, term: Term, stage: Stage) -> Test:
        client, parts = self._client, ["ssl_sni"] if stage > Stage.CONNECTION and not self._offloads else []
        if stage >= Stage.REQUEST and self.mode == "http":
            parts += ["host", "path", *["bare host"] * self._sets_host]
        if stage == Stage.CONNECTION:  # before the PROXY protocol is read
            client = Client("real" if client.peer is None else "hidden", client.peer)
        return read_test(term, self._site, client, tuple(parts))
