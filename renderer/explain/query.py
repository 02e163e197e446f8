"""`explain`: what a host name, URL, entry or object leads to, or why it leads nowhere."""

import re
from collections.abc import Iterator
from itertools import product

from renderer.cluster.kinds.unread import UnreadObject
from renderer.errors import PfgitopsError, first_few, quoted, suggestion
from renderer.explain.entrance import Entrance
from renderer.explain.index import Rendered
from renderer.explain.supplies import attached_routes, supplies
from renderer.explain.trace import backend_lines, trace
from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name, parse_ip
from renderer.pfsense.changes import Change
from renderer.pfsense.kinds import Entry
from renderer.pfsense.order import AFTER
from renderer.services.dns.clashes import nearest_zone
from renderer.services.dns.kinds import HOST_ALIASES, HOSTS
from renderer.services.dns.wildcards import WILDCARDS
from renderer.services.dns.zones import ZONES
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.services.filter.rules.describe import forward_effect, rule_effect
from renderer.services.haproxy.describe import binds, servers
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.routing.requests import parse_url
from renderer.services.haproxy.routing.routes import ProxyRoute

_DNS = (*HOSTS.values(), *HOST_ALIASES.values(), *WILDCARDS.values())
_EFFECTS = {FIREWALL_RULE: rule_effect, PORT_FORWARD: forward_effect}
_PLACE = re.compile(r"\w+://.*|[^\s/]*[.:][^\s/]*(/.*)?")


def explain_query(query: str, rendered: Rendered, entrance: Entrance) -> list[str]:
    """The lines that explain whatever the query names. A short name can be that of several things."""
    path = query.replace("\\", "/").removesuffix(".xml")
    entries = [entry for entry in rendered.entries.values() if _names_entry(path, entry)]
    known = dict.fromkeys(filter(None, (*rendered.context.cluster.objects, *rendered.problems)))
    subjects = [subject for subject in known if _names_object(query, subject)]
    parts = [*(_entry(entry, rendered) for entry in entries), *(_object(subject, rendered) for subject in subjects)]
    if _PLACE.fullmatch(query) and not any(path.endswith(entry.name) for entry in entries):
        parts.insert(0, _place(query, rendered, entrance))
    elif parts and entrance.origin is not None:
        raise PfgitopsError(f"--from follows a request, but {quoted(query)} is not one. Give a host name or a URL.")
    if not parts:
        hint = suggestion(query, [*rendered.entries, *known, *(subject.partition(" ")[2] for subject in known)])
        fix = " Give a host name, a URL, an entry such as haproxy/backends/web, or an object such as apps/shop."
        raise PfgitopsError(f"{quoted(query)} is neither a rendered entry nor an object among the inputs.{hint or fix}")
    return [line for part in parts for line in ("", *part)][1:]


def _names_entry(path: str, entry: Entry) -> bool:
    by_key = path == entry.key and entry.kind not in _DNS  # a host name is explained as such
    is_derived = entry.kind in _EFFECTS and entry.key.startswith(f"{path}.")  # a resource's further rules
    return by_key or is_derived or f"/{path}".endswith((f"/{entry.name}", f"/{entry.kind.folder}/{entry.key}"))


def _names_object(query: str, subject: str) -> bool:
    kind, _, name = subject.lower().partition(" ")
    short = name.rpartition("/")[2]
    spellings = product((kind, kind.partition(".")[0]), " /", (name, short))
    return query.lower() in (name, short, *map("".join, spellings))


def _route(route: ProxyRoute) -> str:
    exceptions = f", except {first_few(route.exceptions)}" if route.exceptions else ""
    return f"{route.requests} on {route.parent} goes to backend {route.backend}{exceptions}"


def _routes(rendered: Rendered) -> Iterator[tuple[ProxyRoute, Entry]]:
    for members in rendered.groups.values():
        for name in members:
            yield from ((route, rendered.entries[name]) for route in rendered.routes(name))


def _entry(entry: Entry, rendered: Rendered) -> Iterator[str]:
    yield entry.name
    yield from (f"  from {rendered.place(source)}" for source in entry.sources)
    if entry.kind in _EFFECTS:
        yield from (f"  asked for by {c.where.field}, line {c.where.line}" for c in rendered.claims_of(entry.name))
    if entry.kind is BACKEND:
        yield from list(backend_lines(entry.key, rendered))[1:]
        uses = [(route, user) for route, user in _routes(rendered) if route.backend == entry.key]
        yield from (f"  {_route(route)}{rendered.attribution(user, route.host)}" for route, user in uses)
        if not uses:
            yield "  no rendered rule leads to it"
    else:
        yield from (f"  {line}" for line in _contents(entry, rendered))
    if entry.kind is FRONTEND:
        yield from _hosts_behind(entry, rendered)
    yield from _losers(entry, rendered)


def _hosts_behind(parent: Entry, rendered: Rendered) -> Iterator[str]:
    """The routes of the shared frontends under a parent."""
    for route, shared in _routes(rendered):
        if route.parent == parent.key and shared is not parent:
            yield f"  {_route(route)}{rendered.attribution(shared, route.host)}"


def _losers(entry: Entry, rendered: Rendered) -> Iterator[str]:
    """The other objects that ask for an entry, each with why it does not get it."""
    origins = [claim.origin for claim in rendered.claims_of(entry.name)]
    for loser in {origin.subject: origin for origin in origins if origin.subject not in entry.sources}.values():
        winner = min(origins, key=lambda origin: origin.conflict_order)
        yield f"  {rendered.place(loser.subject)} asks for it too, but loses to {winner.as_winner_over(loser)}"


def _contents(entry: Entry, rendered: Rendered, subject: str = "") -> Iterator[str]:
    """What an entry does; of a compact frontend, only what `subject` asked for."""
    normalized = rendered.normalized_records[entry.name]
    if entry.kind is FRONTEND:
        yield from (f"listens on {listener}" for listener in binds(normalized))
        for route in rendered.routes(entry.name):
            sources = rendered.sources(entry.name, route.host)
            if not subject or subject in sources:
                yield _route(route) + (f"  ({first_few(sources)})" if "hosts" in entry.notes and not subject else "")
        if normalized.get("status") != "active":
            yield "is not active, so pfSense leaves it out"
    elif entry.kind is BACKEND:
        yield from (f"server {name} at {place}" for name, place in servers(normalized).items())
    elif entry.kind in _DNS:
        answer = f"is an alias of {normalized['parent']}" if entry.kind.parent else f"resolves to {normalized['ip']}"
        yield f"in {entry.kind.service}, {normalized.get('name', f'*.{entry.key}')} {answer}"
    elif entry.kind in _EFFECTS:
        yield _EFFECTS[entry.kind](normalized)
        if AFTER in entry.notes:
            yield f"comes after {entry.notes[AFTER]}"
    else:
        fields = Change("add", entry.kind, entry.key, {}, normalized).fields()
        yield from (f"{change.field}: {' '.join(str(change.after).split())}" for change in fields)


def _object(subject: str, rendered: Rendered) -> Iterator[str]:
    yield rendered.place(subject)
    entries = [entry for entry in rendered.entries.values() if subject in entry.sources]
    for entry in entries:
        yield f"  gives {entry.name}"
        yield from (f"    {line}" for line in _contents(entry, rendered, subject))
    served = list(supplies(subject, rendered))
    yield from (f"  {line}" for line in served)
    yield from _problems(subject, rendered)
    if not (entries or served):
        plugins = ", ".join(rendered.context.plugins) or "none"
        why = "" if subject in rendered.problems else f": no enabled plugin makes an entry of it (enabled: {plugins})"
        yield f"  gives nothing{why}"


def _problems(subject: str, rendered: Rendered) -> Iterator[str]:
    for problem in rendered.problems.get(subject, ()):
        yield "  " + ": ".join(filter(None, (problem.severity, problem.field, problem.message)))


def _place(query: str, rendered: Rendered, entrance: Entrance) -> Iterator[str]:
    request = parse_url(query)
    yield from _address(request.host, rendered) if parse_ip(request.host) else _host(request.host, rendered)
    yield from trace(request, rendered)
    yield from entrance.lines(request, rendered)


def _address(host: str, rendered: Rendered) -> Iterator[str]:
    address = str(parse_ip(host))
    yield f"address {address}"
    entries = [
        rendered.entries[name]
        for name, normalized in rendered.normalized_records.items()
        if any(address in re.split(r"[,\s]|_ipv4", str(value)) for _, value in tree.leaves(normalized))
    ]
    yield from (f"  stands in {entry.name}  (from {first_few(entry.sources)})" for entry in entries)
    if not entries:
        yield "  stands in no entry"


def _host(host: str, rendered: Rendered) -> Iterator[str]:
    yield host
    names = list(_dns_entries(host, rendered))
    yield from (f"  {line}{rendered.attribution(entry)}" for entry in names for line in _contents(entry, rendered))
    zones = list(_zone_entries(host, rendered))
    for entry in zones:
        where = f"{entry.record['domain']} goes to {entry.record['ip']}{rendered.attribution(entry)}"
        yield f"  in {entry.kind.service}, any other query in {where}"
    if not (names or zones):
        yield "  has no DNS entry"
    routes = [(route, entry) for route, entry in _routes(rendered) if route.host == host]
    yield from (f"  {_route(route)}{rendered.attribution(entry, host)}" for route, entry in routes)
    if not routes:
        yield "  has no rule of its own"
    used = {
        source for entry in (*names, *(entry for _, entry in routes)) for source in rendered.sources(entry.name, host)
    }
    # A folded host is credited to one object, though others may ask for the same.
    folded = {source for _, entry in routes if "hosts" in entry.notes for source in entry.sources}
    asking = (proxied for proxied in rendered.context.proxied if any(str(rule.hosts) == host for rule in proxied.rules))
    used |= folded & {proxied.origin.subject for proxied in asking}
    for subject in _naming(host, rendered):
        if subject in rendered.problems or subject not in used:
            children = [route for route in attached_routes(subject, rendered) if route in used]
            remark = f", a parent of {first_few(children)}" if children else ", which gives nothing for it"
            yield f"  is named by {rendered.place(subject)}{'' if subject in used else remark}"
            yield from (f"  {line}" for line in _problems(subject, rendered))


def _dns_entries(host: str, rendered: Rendered) -> Iterator[Entry]:
    """In each resolver, the entries of a name, or else the nearest wildcard that covers it."""
    for service, wildcard in sorted(WILDCARDS.items()):
        entries = [entry for entry in rendered.entries.values() if entry.kind in _DNS and entry.kind.service == service]
        exact = [entry for entry in entries if full_name(entry.record) == host]
        covering = [entry for entry in entries if entry.kind is wildcard and host.endswith(f".{entry.key}")]
        yield from exact or sorted(covering, key=lambda entry: len(entry.key))[-1:]


def _zone_entries(host: str, rendered: Rendered) -> Iterator[Entry]:
    """In each resolver, the domain overrides of the nearest zone that holds a name."""
    for kind in ZONES.values():
        entries = [entry for entry in rendered.entries.values() if entry.kind is kind]
        zone = nearest_zone(host, {entry.record["domain"] for entry in entries})
        yield from (entry for entry in entries if entry.record["domain"] == zone)


def _naming(host: str, rendered: Rendered) -> Iterator[str]:
    """The objects in which a host name stands."""
    pattern = re.compile(rf"(?<![\w.-]){re.escape(host)}(?![\w-]|\.\w)", re.IGNORECASE)
    for obj in rendered.context.cluster:
        values = obj.hosts if isinstance(obj, UnreadObject) else (value for _, value in tree.leaves(obj.body))
        if any(isinstance(value, str) and pattern.search(value) for value in values):
            yield obj.subject
