"""What HAProxy's frontends and backends refer to."""

from collections.abc import Iterator, Mapping

from renderer.errors import suggestion
from renderer.pfsense import tree
from renderer.pfsense.addresses import is_ip, port_numbers
from renderer.pfsense.findings import Fault
from renderer.pfsense.kinds import Entry, Kind
from renderer.pfsense.service import projection
from renderer.services.haproxy.checks import rules_invalid_for_type
from renderer.services.haproxy.fields import backends_used, is_primary, offloads_tls
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.reach import listener_conflicts, listeners
from renderer.services.haproxy.refusals import refusals
from renderer.services.haproxy.routing.joined import joined_acls_in_records
from renderer.shapes import Record

READS = (
    projection("installedpackages/haproxy/files/item", "name"),
    projection("system", "ipv6allow"),
    projection("system/webgui", "protocol port disablehttpredirect"),
    projection("interfaces/*", "enable ipaddr ipaddrv6"),
    projection("virtualip/vip", "mode subnet"),
    projection("aliases/alias", "name type"),
)


def faults(config: Record, wanted: Mapping[str, Entry]) -> Iterator[Fault]:
    """The broken references of every frontend and backend."""
    frontends = {FRONTEND.key(row): row for row in tree.rows(config, *FRONTEND.path)}
    backends = {BACKEND.key(row): row for row in tree.rows(config, *BACKEND.path)}
    primaries = {name: row for name, row in frontends.items() if is_primary(row)}
    files = [tree.text(row, "name") for row in tree.rows(config, "installedpackages", "haproxy", "files", "item")]
    keys = bind_keys(config)
    aliases = {tree.text(row, "name"): row.get("type") for row in tree.rows(config, "aliases", "alias")}
    for name, frontend in frontends.items():
        for backend in backends_used(frontend):
            if backend not in backends:
                fix = suggestion(backend, backends).strip() or "Declare it, or make it on the firewall."
                yield Fault(FRONTEND, name, "", f"it uses the backend {backend!r}, which does not exist.", fix)
        if name in primaries:
            yield from _binds(name, frontend, keys, aliases)
        else:
            entry = wanted.get(FRONTEND.entry_name(name))
            yield from _parent(name, frontend, primaries, entry.notes.get("parent-type") if entry else None)
        yield from _error_files(FRONTEND, name, tree.rows(frontend, "a_errorfiles", "item"), files)
    yield from _shared_listeners(primaries, keys, wanted)
    yield from _gui_listeners(primaries, tree.get(config, "system", "webgui"))
    yield from _joined_acls(frontends, wanted)
    yield from refusals(frontends, backends, wanted)
    for name, row in backends.items():
        for server in tree.rows(row, "ha_servers", "item"):
            if (target := tree.text(server, "forwardto")) and target not in primaries:
                problem = f"it forwards to {target!r}, which is not a primary frontend."
                yield Fault(BACKEND, name, "ha_servers", problem, "Name one that is.")
        yield from _error_files(BACKEND, name, tree.rows(row, "errorfiles", "item"), files)


def _shared_listeners(
    primaries: dict[str, Record], keys: dict[str, str], wanted: Mapping[str, Entry]
) -> Iterator[Fault]:
    names = list(primaries)
    for newer, older, listener in listener_conflicts(list(primaries.values()), keys):
        for one, other in ((names[newer], names[older]), (names[older], names[newer])):
            if FRONTEND.entry_name(one) in wanted:
                problem = f"the frontend {other!r} listens on {listener} too, and they would share its connections."
                yield Fault(FRONTEND, one, "a_extaddr", problem, "Use another address or port.")


def _joined_acls(frontends: dict[str, Record], wanted: Mapping[str, Entry]) -> Iterator[Fault]:
    """Our ACLs that HAProxy joins with those of a frontend that is not ours. `render` reports those among ours."""
    for acl in joined_acls_in_records(frontends.values()):
        others = {name for name in acl.definitions if FRONTEND.entry_name(name) not in wanted}
        for name in sorted(acl.definitions.keys() - others):
            if rivals := [rival for rival in acl.rivals(name) if rival in others]:
                yield Fault(FRONTEND, name, "ha_acls", acl.problem(rivals[0]), "Rename one of them.", "warning")


def _gui_listeners(primaries: dict[str, Record], gui: object) -> Iterator[Fault]:
    """The listeners on a port that the web GUI holds on every address."""
    protocol = tree.text(gui, "protocol")
    if not protocol:
        return
    ports = {}
    if protocol == "https" and tree.get(gui, "disablehttpredirect") is None:
        ports["80"] = "the web GUI's redirect", "Disable the redirect"
    ports[tree.text(gui, "port") or ("443" if protocol == "https" else "80")] = "the web GUI", "Move the GUI's port"
    for name, frontend in primaries.items():
        spans = [span for listener in listeners(frontend) for span in port_numbers(listener.ports) or ()]
        for port, (holder, fix) in ports.items():
            if frontend.get("status") == "active" and port.isdecimal() and any(int(port) in span for span in spans):
                problem = f"{holder} also listens on port {port}, and answers there whenever HAProxy is down."
                yield Fault(FRONTEND, name, "a_extaddr", problem, f"{fix} under System > Advanced.", "notice")


def _parent(name: str, frontend: Record, primaries: dict[str, Record], assumed: str | None) -> Iterator[Fault]:
    parent = tree.text(frontend, "primary_frontend")
    if parent not in primaries:
        fix = suggestion(parent, primaries).strip() or "Declare it, or make it on the firewall."
        yield Fault(FRONTEND, name, "", f"its parent {parent!r} does not exist as a primary frontend.", fix)
        return
    if offloads_tls(frontend) and not offloads_tls(primaries[parent]):
        problem = f"its parent {parent!r} does not offload TLS, so its certificate is never shown."
        yield Fault(
            FRONTEND, name, "ssloffloadcert", problem, "Tick SSL Offloading on a bind there, or drop the certificate."
        )
    actual = tree.text(primaries[parent], "type") or "http"
    if assumed and assumed != actual:
        fix = f"Set `externalFrontends: {{{parent}: {{type: {actual}}}}}` in the settings, and render again."
        yield Fault(FRONTEND, name, "", f"its parent {parent!r} is of type {actual}, not {assumed}.", fix)
    else:
        yield from (
            Fault(FRONTEND, name, field, problem, "") for field, problem in rules_invalid_for_type(frontend, actual)
        )


def _error_files(kind: Kind, name: str, rows: list[Record], files: list[str]) -> Iterator[Fault]:
    for file in (tree.text(row, "errorfile") for row in rows):
        if file not in files:
            fix = suggestion(file, files).strip() or "Add it under Services > HAProxy > Files."
            yield Fault(kind, name, "", f"it uses the error file {file!r}, which does not exist.", fix)


def _binds(name: str, frontend: Record, keys: dict[str, str], aliases: Record) -> Iterator[Fault]:
    for bind in tree.rows(frontend, "a_extaddr", "item"):
        key, custom, port = (tree.text(bind, field) for field in ("extaddr", "extaddr_custom", "extaddr_port"))
        if key not in ("", "custom", *keys):
            fix = f"Use one of: {', '.join(keys)}; or `extaddr: custom` with extaddr_custom."
            problem = f"{key!r} is no address of this firewall, so pfSense would listen on all addresses."
            yield Fault(FRONTEND, name, "a_extaddr", problem, fix)
        if key in ("", "custom") and not is_ip(custom) and aliases.get(custom, "port") == "port":
            problem = f"{custom!r} is neither an IP address nor a firewall alias of addresses, so it gives no bind."
            yield Fault(FRONTEND, name, "a_extaddr", problem, "Correct extaddr_custom.")
        if port_numbers(port) is None and aliases.get(port) != "port":
            problem = f"{port!r} is neither a port nor a port alias, so it gives no bind."
            yield Fault(FRONTEND, name, "a_extaddr", problem, "Correct extaddr_port.")


def bind_keys(config: Record) -> dict[str, str]:
    """What `extaddr` may be on this firewall, each with the address that it stands for where config.xml says."""
    keys = {"any_ipv4": "0.0.0.0", "localhost_ipv4": "127.0.0.1", "any_ipv6": "::", "localhost_ipv6": "::1"}  # noqa: S104
    section = tree.get(config, "interfaces")
    interfaces = section if isinstance(section, dict) else {}
    for name, interface in interfaces.items():
        for suffix, field in (("ipv4", "ipaddr"), ("ipv6", "ipaddrv6")):
            if tree.get(interface, "enable") is not None and (address := tree.text(interface, field)):
                keys[f"{name}_{suffix}"] = address if is_ip(address) else f"{name}_{suffix}"
    for vip in tree.rows(config, "virtualip", "vip"):
        address = tree.text(vip, "subnet")
        if vip.get("mode") in ("carp", "ipalias"):
            keys[f"{address}_ipv4" if vip["mode"] == "ipalias" and ":" not in address else address] = address
    if tree.get(config, "system", "ipv6allow") is None:
        return {key: address for key, address in keys.items() if not key.endswith("_ipv6") and ":" not in key}
    return keys
