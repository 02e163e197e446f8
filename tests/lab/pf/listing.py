"""Rules as `pfctl -sr` and `pfctl -sn` print them."""

import re
from collections.abc import Iterator

from tests.lab.pf.ruleset import End, Rule

_SERVICES = {"22": "ssh", "25": "smtp", "53": "domain", "67": "bootps", "68": "bootpc", "80": "http", "123": "ntp"}
_SERVICES |= {"179": "bgp", "443": "https", "500": "isakmp", "5432": "postgresql", "8080": "http-alt"}


def listed(rule: Rule, *, numeric: bool) -> str:
    """Return one line. Well-known ports go by name, unless `numeric`."""
    return " ".join(filter(None, _words(rule, numeric)))


def bare(host: str) -> str:
    """Return a single address without its prefix length."""
    return host.removesuffix("/128" if ":" in host else "/32")


def _words(rule: Rule, numeric: bool) -> Iterator[str]:
    yield from (rule.action, rule.direction, "log" * rule.is_logged, "quick" * rule.is_quick)
    yield from (rule.device and f"on {rule.device}", rule.route, {4: "inet", 6: "inet6", None: ""}[rule.version])
    yield rule.protocol and f"proto {rule.protocol}"
    if rule.source == rule.destination == End():
        yield "all"
    else:
        yield from ("from", *_end(rule.source, numeric), "to", *_end(rule.destination, numeric))
    is_stateful = rule.action == "pass"
    yield "flags S/SA" * bool(rule.option("flags") or (is_stateful and rule.protocol in {"", "tcp"}))
    yield from ("keep state" * is_stateful, "allow-opts" * (rule.option("allow-opts") is not None))
    yield from (f'label "{value}"' for name, value in rule.options if name == "label")
    if tracker := rule.option("ridentifier"):
        yield f"ridentifier {int(tracker)}"
    yield from (f"{name} {rule.option(name)}" for name in ("tag", "tagged") if rule.option(name))
    if rule.target:
        yield f"-> {bare(rule.target)}"
        yield re.sub(r"^(?=\d)", "port ", rule.target_ports)
        yield "round-robin" * rule.target.startswith("<")


def _end(end: End, numeric: bool) -> Iterator[str]:
    yield from ("!" * end.is_negated, bare(end.host))
    ports = end.ports if numeric else " ".join(_SERVICES.get(word, word) for word in end.ports.split())
    yield ports and f"port {end.ports if '><' in ports else ports}"
