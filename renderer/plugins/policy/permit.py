"""The `policy` setting: what the objects of each namespace may do to the firewall."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from renderer.cluster.kinds.base import KubeObject
from renderer.errors import Where
from renderer.pfsense import tree
from renderer.pfsense.fields import Reference
from renderer.pfsense.records import Definition
from renderer.plugins.model.access import Endpoint, endpoint
from renderer.plugins.select.objects import tidy_name
from renderer.services.haproxy.fields import backends_used
from renderer.services.haproxy.reach import CERTIFICATE_FIELDS, Listener, listeners, raw_fields, unbounded_fields
from renderer.shapes import Boolean, ListOf, MapOf, Record, Struct, Text

_LISTS = {
    "domains": ("the host", "Host names that may be routed or published."),
    "frontends": ("the frontend", "Frontends that may be used as parents, or declared."),
    "backends": ("the backend", "Backends that may be used, or declared."),
    "listen": ("listening on", "Where frontends and forwards may listen: an address or key, or that with `:port`."),
    "secrets": ("the secret", "Names for {secret: NAME}."),
    "certificates": ("the certificate", "Descriptions or refids of certificates that may be used, or declared."),
    "resources": ("the resource type", "The types that declarative ConfigMaps may hold."),
    "allowFrom": ("opening a port to", "What `allowFrom` may hold: any, aliases, or addresses within these networks."),
    "allowOn": ("opening a port on", "The interfaces that `allowOn` may name."),
}
_NAMED_TYPES = ("firewall-rule", "port-forward", "virtual-ip", "bgp-peering", "haproxy-settings")
_SWITCHES = {
    "rawText": "Raw HAProxy text (`advanced`, custom rules, `%[…]`), unknown fields, statistics and transparency.",
    "noHost": "Rules with no host, which take the requests for every other host.",
    "frontendDefinitionTemplate": "That annotation, and secondary frontends, whose actions reach the whole parent.",
}
POLICY = MapOf(
    Struct(
        {
            "trusted": Boolean(doc="Allow everything."),
            **{key: ListOf(Text(), commas=True, doc=doc) for key, (_, doc) in _LISTS.items()},
            **{key: Boolean(doc=doc) for key, doc in _SWITCHES.items()},
        }
    ),
    doc="What each namespace pattern may do; the first match decides. Without this key, all is allowed.",
)


@dataclass(frozen=True)
class Permit:
    """What one object may do. Each method reports a breach as an error that names the rule."""

    where: Where
    namespace: str = ""
    rule: str = ""
    allowed: Record = field(default_factory=lambda: {"trusted": True})

    @classmethod
    def of(cls, policy: Record | None, origin: KubeObject, where: Where) -> "Permit":
        if policy is None:
            return cls(where)
        rule = _rule_for(policy, origin.namespace)
        return cls(where, origin.namespace, rule, policy.get(rule, {}))

    @property
    def is_trusted(self) -> bool:
        return bool(self.allowed.get("trusted"))

    def require_listed(self, key: str, name: str, *other_spellings: str) -> None:
        """Require that a name is in one of the rule's lists."""
        patterns = [pattern.replace("{namespace}", self.namespace) for pattern in self.allowed.get(key, [])]
        patterns = list(map(tidy_name, patterns)) if key == "domains" else patterns
        if not any(_matches(spelling, pattern) for spelling in (name, *other_spellings) for pattern in patterns):
            self.refuse(key, f"{_LISTS[key][0]} {name!r}")

    def require_resource(self, name: str) -> None:
        """Require a resource type. One that acts on the whole firewall must be named: no pattern stands for it."""
        if name not in _NAMED_TYPES:
            self.require_listed("resources", name)
        elif name not in self.allowed.get("resources", ()):
            self.refuse("resources", f"the resource type {name!r}")

    def require_source(self, source: Endpoint) -> None:
        """Require that a source is listed, or lies within what is."""
        for text in self.allowed.get("allowFrom", ()):
            with suppress(ValueError):  # a pattern
                if endpoint(text).covers(source):
                    return
        self.require_listed("allowFrom", source.text)

    def require_switch(self, switch: str, what: str) -> None:
        """Require that one of the rule's switches is on."""
        if not self.allowed.get(switch):
            self.refuse(switch, what)

    def refuse(self, key: str, what: str) -> None:
        """Report a breach of one key, unless the namespace is trusted."""
        if self.is_trusted:
            return
        if self.rule:
            self.where.error(f"policy[{self.rule!r}].{key} does not allow {what}. Change the object, or the policy.")
        else:
            self.where.error(f"no policy matches the namespace {self.namespace!r}, so {what} is not allowed. Add one.")

    def check_listeners(self, frontend: Record) -> None:
        for address, ports in listeners(frontend):
            self.check_listener(address, ports)

    def check_listener(self, address: str, ports: str) -> None:
        for port in ports.split(","):
            # Only a pattern for every port covers a range or an alias.
            self.require_listed("listen", str(Listener(address, port if port.isdecimal() else "*")), address)

    def check_definition(self, record: Record, shape: Definition) -> None:
        """Check what a frontend or backend that the object's author wrote refers to and carries."""
        if raw := dict.fromkeys([*raw_fields(record), *unbounded_fields(record, shape)]):
            self.require_switch("rawText", f"raw HAProxy text ({', '.join(raw)})")
        for name in _backends(record):
            self.require_listed("backends", name)
        for tag, value in tree.leaves(record):
            name = value.name if isinstance(value, Reference) else value
            if isinstance(value, Reference) and value.kind == "secret":
                self.require_listed("secrets", name)
            elif tag.startswith(CERTIFICATE_FIELDS):
                self.require_listed("certificates", name)
            elif tag == "forwardto":
                self.require_listed("frontends", name)


def is_trusted_namespace(policy: Record | None, namespace: str) -> bool:
    """Whether the objects of a namespace may do everything."""
    return policy is None or bool(policy.get(_rule_for(policy, namespace), {}).get("trusted"))


def may_declare_rules(policy: Record | None, namespace: str) -> bool:
    """Whether the `firewall-rule` resources of a namespace count."""
    allowed = (policy or {}).get(_rule_for(policy or {}, namespace), {})
    return is_trusted_namespace(policy, namespace) or "firewall-rule" in allowed.get("resources", ())


def _rule_for(policy: Record, namespace: str) -> str:
    return next((pattern for pattern in policy if _matches(namespace, pattern)), "")


def _backends(record: Record) -> Iterable[str]:
    return backends_used(record | {"ha_acls": record.get("ha_acls", record.get("a_acl"))})


def _matches(name: str, pattern: str) -> bool:
    """Whether a name matches a pattern.

    Only `*` is special, so that no pattern can match the `*` of a wildcard host by accident.
    """
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))
