"""The review's sentences for one frontend or backend. Routes can move between frontends, so `routing` tells those."""

from collections.abc import Iterator

from renderer.errors import first_few
from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Sentence, describe_entry
from renderer.pfsense.records import Normalized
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

RULE_FIELDS = ("a_extaddr", "ha_acls", "a_actionitems", "backend_serverpool")


def servers_by_name(backend: Normalized) -> dict[str, Normalized]:
    """A normalized backend's servers. One with no name goes by its address."""
    return {tree.text(row, "name") or tree.text(row, "address"): row for row in tree.rows(backend, "ha_servers")}


def servers(backend: Normalized) -> dict[str, str]:
    """A normalized backend's servers by name, each with where it leads."""
    found = {}
    for name, row in servers_by_name(backend).items():
        status = tree.text(row, "status")
        found[name] = f"{_place(row)} ({status})" if status else _place(row)
    return found


def _place(server: Normalized) -> str:
    if "forwardto" in server:
        return f"frontend {server['forwardto']}"
    address, port = tree.text(server, "address"), tree.text(server, "port")
    return (f"[{address}]" if ":" in address else address) + (f":{port}" if port else "")


def binds(frontend: Normalized) -> list[str]:
    """Where a frontend listens."""
    return [str(listener) for listener in listeners(frontend)] if is_active(frontend) else []


def describe_backend(change: Change) -> Iterator[Sentence]:
    """Say which servers come, go and change."""
    old, new = servers(change.before), servers(change.after)
    if change.action == "add":
        yield "server", "backend {} is added, with {}", change.key, first_few(list(new.values())) or "no server"
    elif change.action == "change":
        yield from _servers(change, old, new)
    else:
        yield from describe_entry(change)


def _servers(change: Change, old: dict[str, str], new: dict[str, str]) -> Iterator[Sentence]:
    was, now = servers_by_name(change.before), servers_by_name(change.after)
    for name in new | old:
        if name not in old:
            yield "server", "backend {} gains the server {} at {}", change.key, name, new[name]
        elif name not in new:
            yield "server", "backend {} loses the server {} at {}", change.key, name, old[name]
        else:
            yield from _server(change.key, name, was[name], now[name])
    if settings := _server_settings(change):
        yield "server", "backend {} changes its servers in {}", change.key, first_few(settings, 6)


def _server(backend: str, name: str, was: Normalized, now: Normalized) -> Iterator[Sentence]:
    """Say where a server that stays moves, and how its status changes."""
    if _place(was) != _place(now):
        yield "server", "backend {} moves its server {} from {} to {}", backend, name, _place(was), _place(now)
    old, new = (tree.text(server, "status") or "active" for server in (was, now))
    if old != new:
        yield "server", "backend {} switches its server {} at {} from {} to {}", backend, name, _place(now), old, new


def _server_settings(change: Change) -> list[str]:
    """What differs among the servers that stay, other than where they lead."""
    old, new = servers_by_name(change.before), servers_by_name(change.after)
    pairs = [(old[name], new[name]) for name in new if name in old]
    fields = {field for was, now in pairs for field in was | now if was.get(field) != now.get(field)}
    order = ["order"] if [name for name in old if name in new] != [name for name in new if name in old] else []
    return sorted(fields - {"address", "port", "status"}) + order


def describe_frontend(change: Change) -> Iterator[Sentence]:
    """Say which listeners and actions change. If neither those nor its routes show the change, name the fields."""
    said = [*_listeners(change), *_actions(change)]
    yield from said
    if not said and set(read_routes(change.before)) == set(read_routes(change.after)):
        yield from describe_entry(change)
        if change.action == "change" and (fields := [name for name in change.differing() if name in RULE_FIELDS]):
            yield "entry", "frontend {} changes in {}", change.key, first_few(fields, 6)


def _listeners(change: Change) -> Iterator[Sentence]:
    old, new = binds(change.before), binds(change.after)
    yield from (("listener", "frontend {} now listens on {}", change.key, bind) for bind in new if bind not in old)
    yield from (("listener", "frontend {} stops listening on {}", change.key, bind) for bind in old if bind not in new)
    if change.action == "change" and old == new and "a_extaddr" in change.differing():
        yield "listener", "frontend {} changes the options of its listeners", change.key


def _actions(change: Change) -> Iterator[Sentence]:
    was, now = _other_actions(change.before), _other_actions(change.after)
    yield from (("action", "frontend {} now does {}", change.key, action) for action in now if action not in was)
    yield from (("action", "frontend {} no longer does {}", change.key, action) for action in was if action not in now)
    if [action for action in was if action in now] != [action for action in now if action in was]:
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


def _other_actions(frontend: Normalized) -> dict[str, None]:
    actions = read_actions(frontend, read_acls([frontend])) if is_active(frontend) else []
    return dict.fromkeys(
        action_text(action) + (f" when {describe_condition(condition)}" if any(condition) else "")
        for action, condition in actions
        if action.get("action") != "use_backend" and not is_compact(action)
    )


def _is_reordered(change: Change) -> bool:
    old, new = (dict.fromkeys(route.identity for route in read_routes(side)) for side in (change.before, change.after))
    was, now = [route for route in old if route in new], [route for route in new if route in old]
    return was != now and len({backend for *_, backend in now}) > 1
