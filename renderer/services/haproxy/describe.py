"""What happens to one entry, in the user's terms. Routes are told apart, since they can move between entries."""

from collections.abc import Callable, Iterator

from renderer.errors import first_few
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Statement
from renderer.pfsense.kinds import (
    BACKEND,
    FIREWALL_ALIAS,
    FRONTEND,
    FRR_NEIGHBOR,
    HOST_ALIASES,
    HOSTS,
    OPENBGPD_NEIGHBOR,
    Kind,
)
from renderer.services.haproxy.reach import listeners
from renderer.services.haproxy.routing.conditions import (
    action_text,
    describe_condition,
    is_compact,
    read_acls,
    read_actions,
    used_names,
)
from renderer.services.haproxy.routing.routes import is_active, read_routes
from renderer.shapes import Record

_Words = Iterator[tuple[str, ...]]  # a topic, our words, and their values
_NAME_VERBS = {
    "ip": ("now resolves to", "no longer resolves to"),
    "parent": ("is now an alias of", "is no longer an alias of"),
}
_RULE_FIELDS = ("a_extaddr", "ha_acls", "a_actionitems", "backend_serverpool")
_VERBS = {"add": "is added", "remove": "is deleted", "own": "is recorded as ours", "forget": "is no longer recorded"}


def entry_statements(change: Change) -> Iterator[Statement]:
    """What is understood of a change, then the names of the other fields that differ."""
    tell, understood = _TELLERS.get(change.kind, (_entry, ()))
    said = list(tell(change) if change.alters_service else _entry(change))
    rest = [name for name in change.differing() if name not in understood]
    if change.action == "change" and rest:
        said.append(("entry", change.kind.noun + " {} changes in {}", change.key, first_few(rest, 6)))
    return (Statement(topic, words, tuple(values), change.name, change.sources) for topic, words, *values in said)


def servers(backend: Record) -> dict[str, str]:
    """A backend's servers by name, each with where it leads."""
    found = {}
    for row in tree.rows(backend, "ha_servers"):
        address, port, status = (tree.text(row, name) for name in ("address", "port", "status"))
        place = (f"[{address}]" if ":" in address else address) + (f":{port}" if port else "")
        place = f"frontend {row['forwardto']}" if "forwardto" in row else place
        found[tree.text(row, "name") or address] = f"{place} ({status})" if status else place
    return found


def binds(frontend: Record) -> list[str]:
    """Where a frontend listens."""
    return [str(listener) for listener in listeners(frontend)] if is_active(frontend) else []


def _entry(change: Change) -> _Words:
    if change.action != "change":
        yield "entry", f"{change.kind.noun} {{}} {_VERBS[change.action]}", change.key


def _backend(change: Change) -> _Words:
    old, new = servers(change.before), servers(change.after)
    if change.action == "add":
        yield "server", "backend {} is added, with {}", change.key, first_few(list(new.values())) or "no server"
    elif change.action == "change":
        yield from _servers(change, old, new)
    else:
        yield from _entry(change)


def _servers(change: Change, old: dict[str, str], new: dict[str, str]) -> _Words:
    for name in new | old:
        if name not in old:
            yield "server", "backend {} gains the server {} at {}", change.key, name, new[name]
        elif name not in new:
            yield "server", "backend {} loses the server {} at {}", change.key, name, old[name]
        elif old[name] != new[name]:
            yield "server", "backend {} has its server {} at {}, not {}", change.key, name, new[name], old[name]
    if settings := _server_settings(change):
        yield "server", "backend {} changes its servers in {}", change.key, first_few(settings, 6)


def _server_settings(change: Change) -> list[str]:
    """What differs among the servers that stay, other than where they lead."""
    old, new = (
        {tree.text(row, "name") or tree.text(row, "address"): row for row in tree.rows(side, "ha_servers")}
        for side in (change.before, change.after)
    )
    pairs = [(old[name], new[name]) for name in new if name in old]
    fields = {field for was, now in pairs for field in was | now if was.get(field) != now.get(field)}
    order = ["order"] if [name for name in old if name in new] != [name for name in new if name in old] else []
    return sorted(fields - {"address", "port", "status"}) + order


def _frontend(change: Change) -> _Words:
    """If neither its routes nor these words show a change, the fields are named, so that none passes in silence."""
    said = [*_listeners(change), *_actions(change)]
    yield from said
    if not said and set(read_routes(change.before)) == set(read_routes(change.after)):
        yield from _entry(change)
        if change.action == "change" and (fields := [name for name in change.differing() if name in _RULE_FIELDS]):
            yield "entry", "frontend {} changes in {}", change.key, first_few(fields, 6)


def _listeners(change: Change) -> _Words:
    old, new = binds(change.before), binds(change.after)
    yield from (("listener", "frontend {} now listens on {}", change.key, each) for each in new if each not in old)
    yield from (("listener", "frontend {} stops listening on {}", change.key, each) for each in old if each not in new)
    if change.action == "change" and old == new and "a_extaddr" in change.differing():
        yield "listener", "frontend {} changes the options of its listeners", change.key


def _actions(change: Change) -> _Words:
    was, now = _other_actions(change.before), _other_actions(change.after)
    yield from (("action", "frontend {} now does {}", change.key, each) for each in now if each not in was)
    yield from (("action", "frontend {} no longer does {}", change.key, each) for each in was if each not in now)
    if [each for each in was if each in now] != [each for each in now if each in was]:
        yield "action", "frontend {} does its actions in another order", change.key
    if change.action == "change" and _is_reordered(change):
        yield "route", "frontend {} tries its rules in another order", change.key
    if change.action == "change" and (names := _spare_acls(change)):
        yield "action", "frontend {} changes the ACL {}, which other frontends may use", change.key, first_few(names)


def _spare_acls(change: Change) -> list[str]:
    """The ACLs that differ, and that none of the frontend's own actions would show."""
    old, new = read_acls([change.before]), read_acls([change.after])
    spare = (old.keys() | new.keys()) - used_names(change.before) - used_names(change.after)
    return sorted(name for name in spare if old.get(name) != new.get(name))


def _other_actions(frontend: Record) -> dict[str, None]:
    actions = read_actions(frontend, read_acls([frontend])) if is_active(frontend) else []
    return dict.fromkeys(
        action_text(action) + (f" when {describe_condition(condition)}" if any(condition) else "")
        for action, condition in actions
        if action.get("action") != "use_backend" and not is_compact(action)
    )


def _is_reordered(change: Change) -> bool:
    old, new = (dict.fromkeys(route.identity for route in read_routes(side)) for side in (change.before, change.after))
    was, now = [each for each in old if each in new], [each for each in new if each in old]
    return was != now and len({backend for *_, backend in now}) > 1


def _name(change: Change) -> _Words:
    field = "parent" if change.kind.parent else "ip"
    gained, lost = _NAME_VERBS[field]
    old, new = (tree.text(side, field).replace(",", ", ") for side in (change.before, change.after))
    subject = change.kind.service, tree.text(change.after or change.before, "name")
    if not new:
        yield "name", f"in {{}}, {{}} {lost} {{}}", *subject, old
    elif not old:
        yield "name", f"in {{}}, {{}} {gained} {{}}", *subject, new
    elif old != new:
        yield "name", f"in {{}}, {{}} {gained} {{}}, not {{}}", *subject, new, old


def _neighbour(change: Change) -> _Words:
    return (("neighbour", *words) for _, *words in _entry(change))


def _firewall_alias(change: Change) -> _Words:
    old, new = (dict.fromkeys(tree.text(side, "address").split()) for side in (change.before, change.after))
    yield from _entry(change)
    for verb, members in (("gains", [m for m in new if m not in old]), ("loses", [m for m in old if m not in new])):
        if members and change.after:
            yield "member", f"firewall alias {{}} {verb} {{}}", change.key, first_few(members, 10)


# For each kind: what tells its changes, and the fields that this covers.
_TELLERS: dict[Kind, tuple[Callable[[Change], _Words], tuple[str, ...]]] = {
    BACKEND: (_backend, ("ha_servers",)),
    FRONTEND: (_frontend, _RULE_FIELDS),
    FIREWALL_ALIAS: (_firewall_alias, ("address",)),
    **dict.fromkeys(HOSTS.values(), (_name, ("ip",))),
    **dict.fromkeys(HOST_ALIASES.values(), (_name, ("parent",))),
    **dict.fromkeys((FRR_NEIGHBOR, OPENBGPD_NEIGHBOR), (_neighbour, ())),
}
