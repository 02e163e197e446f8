"""Reads the part of pf.conf's grammar that the generator writes, and refuses what pf would."""

import collections
import ipaddress
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from tests.lab.pf.ruleset import End, Rule, Ruleset
from tests.lab.pf.site import FAMILIES, HIGHEST_PORT, Site, is_network

# The real list also has the ranges for documentation, which are the lab's addresses.
BOGONS = ["0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "240.0.0.0/4"]
_WORD = re.compile(r'"[^"]*"|[{}!"]|[^\s{},!"]+')
_IGNORED = ("#", "set ", "scrub ", "anchor ", "nat-anchor ", "rdr-anchor ")
_ACTIONS = ("pass", "block return", "block", "match", "rdr pass", "rdr", "no rdr", "nat", "no nat", "antispoof")
_OPTIONS = ("icmp6-type", "flags", "keep", "label", "tag", "tagged", "ridentifier")


class RulesetError(ValueError):
    """A ruleset that pf does not load."""


def parse(content: str, site: Site) -> Ruleset:
    """Return the rules. Of the site, only its devices' addresses and groups are read, which pf has from the kernel."""
    addresses = {i.device: [*i.addresses.values(), *i.virtual] for i in site.interfaces.values()}
    addresses["lo0"] = [ipaddress.ip_interface("127.0.0.1/8"), ipaddress.ip_interface("::1")]
    ruleset = Ruleset(addresses, {name: [i.device for i in members] for name, members in site.groups.items()})
    macros: dict[str, str] = {}
    for number, line in enumerate(content.split("\n"), 1):
        try:
            _read(line.strip(), ruleset, macros)
        except (ValueError, IndexError) as error:
            reason = error if isinstance(error, RulesetError) else "syntax error"
            raise RulesetError(f"rules.debug:{number}: {reason}") from error
    return ruleset


def _read(line: str, ruleset: Ruleset, macros: dict[str, str]) -> None:
    if not line or line.startswith(_IGNORED):
        return
    if found := re.fullmatch(r'(\S+) = "(.*)"', line):
        macros[found[1]] = found[2]
    elif found := re.fullmatch(r'table <(\S+)>( persist)?( file "/etc/bogons")?(?: \{(.*)\})?', line):
        ruleset.tables[found[1]] = BOGONS if found[3] else (found[4] or "").split()
        ruleset.persistent.update([found[1]] if found[2] else [])
    else:
        for rule in _Line(line, macros).rules():
            kept = ruleset.translations if "rdr" in rule.action or "nat" in rule.action else ruleset.filters
            kept += ruleset.antispoof(rule) if rule.action == "antispoof" else [rule]


class _Line:
    """The words of one rule, which are used up from the left."""

    def __init__(self, line: str, macros: dict[str, str]) -> None:
        self._words: collections.deque[str] = collections.deque()
        for word in _WORD.findall(line):
            if word.startswith("$") and word[1:] not in macros:
                raise RulesetError(f"macro '{word[1:]}' not defined")
            self._words += _WORD.findall(macros[word[1:]]) if word.startswith("$") else [word]

    def rules(self) -> list[Rule]:
        """Return a rule for each choice from the line's lists."""
        if not (action := self._take(*_ACTIONS)):
            raise RulesetError("syntax error")
        direction, is_logged, is_quick = self._take("in", "out"), bool(self._take("log")), bool(self._take("quick"))
        devices = self._list() if self._take("on", "for") else [""]
        route = self._route()
        version = FAMILIES.get(self._take(*FAMILIES))
        protocols = self._list() if self._take("proto") else [""]
        self._take("all")
        sources, destinations = self._ends("from"), self._ends("to")
        options = tuple(self._options())
        target = self._words.popleft() if self._take("->") else ""
        ports = self._words.popleft() if self._take("port") else self._take("static-port")
        if self._words or not re.fullmatch(r"|static-port|\d+(:\d+)?", ports):
            raise RulesetError("syntax error")
        action = "block drop" if action == "block" else action
        base = Rule(action, direction, is_logged, is_quick, route=route, options=options, target=target)
        rules = []
        for device, protocol, source, destination in itertools.product(devices, protocols, sources, destinations):
            hosts = (host for host in (source.host, destination.host, target) if is_network(host))
            versions = {ipaddress.ip_interface(host).version for host in hosts} | ({version} - {None})
            if len(versions) <= 1:
                ends = {"source": source, "destination": destination, "target_ports": ports}
                rules.append(
                    replace(base, device=device, protocol=protocol, version=min(versions, default=None), **ends)
                )
        if not rules:
            raise RulesetError("rule expands to no valid combination")
        return rules

    def _take(self, *choices: str) -> str:
        """Use up and return the first of these phrases that comes next, if any does."""
        for choice in choices:
            words = choice.split()
            if list(itertools.islice(self._words, len(words))) == words:
                return " ".join(self._words.popleft() for _ in words)
        return ""

    def _list(self) -> list[str]:
        return list(iter(self._words.popleft, "}")) if self._take("{") else [self._words.popleft()]

    def _route(self) -> str:
        keyword = self._take("reply-to (", "route-to (")
        return keyword and keyword + " ".join(iter(self._words.popleft, ")")) + ")"

    def _ends(self, keyword: str) -> list[End]:
        if not self._take(keyword):
            return [End()]
        is_negated, hosts = bool(self._take("!")), self._list()
        for host in hosts:
            if not (re.fullmatch(r"any|<\S+>|\(\S+\)", host) or is_network(host)):
                raise RulesetError("could not parse host specification")
        ports = self._ports() if self._take("port") else [""]
        return [End(host, is_negated, port) for host in hosts for port in ports]

    def _ports(self) -> list[str]:
        operator, ports = self._take("=", "<=", ">=") or "=", self._list()
        if self._take("><"):
            return [f"{int(ports[0])} >< {int(self._words.popleft())}"]
        if any(int(number) > HIGHEST_PORT for port in ports for number in port.split(":")):
            raise RulesetError("illegal port value")
        return [port if ":" in port else f"{operator} {port}" for port in ports]

    def _options(self) -> Iterator[tuple[str, str]]:
        while name := self._take("allow-opts", *_OPTIONS):
            value = "" if name == "allow-opts" else ",".join(self._list())
            if name == "ridentifier" and int(value) >= 2**32:
                raise RulesetError("illegal ridentifier")
            yield name, value.strip('"')
