"""What a running HAProxy shows when it serves the saved frontends and backends. observe.php gives the other side."""

import ipaddress
import re
from collections.abc import Iterator

from renderer.pfsense import tree
from renderer.pfsense.facts import Fact
from renderer.services.certs.kinds import CERTIFICATE
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.settings import SETTING
from renderer.shapes import Record

# The words of a server line that switch a setting on or off. The last one wins.
_SWITCHES = {
    **{word: (word, True) for word in ("ssl", "check", "agent-check", "backup", "disabled")},
    **{f"no-{word}": (word, False) for word in ("ssl", "check", "agent-check", "backup")},
    "enabled": ("disabled", False),
}
_TAKE_A_VALUE = {"port", "agent-port", "cookie", "track", "verifyhost", "agent-send"}
_RAW_SERVER = re.compile(r"^\s*server(-template)?\s", re.MULTILINE)


def facts(config: Record) -> Iterator[Fact]:
    """The facts of the frontends, and of the backends that active ones name. The package writes no others."""
    if limit := tree.text(config, *SETTING.path, "maxconn"):
        yield Fact(SETTING, "maxconn", "setting maxconn", limit)
    frontends = tree.rows(config, *FRONTEND.path)
    for name in map(FRONTEND.key, frontends):
        yield Fact(FRONTEND, name, f"frontend {name}", "as saved")
    for kind in (BACKEND, FRONTEND):  # a revert may leave the owner with backends alone
        for row in tree.rows(config, *kind.path):
            yield Fact(kind, kind.key(row), "a deleted frontend", None)
    yield from _certificate_facts(config, frontends)
    used = {name for row in frontends if row.get("status") == "active" for name in _backend_names(row)}
    backends = {BACKEND.key(row): row for row in reversed(tree.rows(config, *BACKEND.path))}
    by_family = any(row.get("transparent_clientip") == "yes" for row in backends.values())
    for name in sorted(used & backends.keys()):
        yield from _backend_facts(name, backends[name], by_family=by_family)


def _certificate_facts(config: Record, frontends: list[Record]) -> Iterator[Fact]:
    """A certificate must be loaded if an active frontend presents it on a bind of its own. Any other may be."""
    presented = {
        refid
        for row in frontends
        if row.get("status") == "active" and is_primary(row) and _ends_tls(row)
        for tag, refid in tree.leaves(row)
        if tag in ("ssloffloadcert", "ssl_certificate")
    }
    rows = tree.rows(config, *CERTIFICATE.path)
    names = {CERTIFICATE.key(row) for row in rows if row.get("refid") in presented}
    for name in map(CERTIFICATE.key, rows):
        yield Fact(CERTIFICATE, name, f"certificate {name}", "loaded" if name in names else "*")


def _ends_tls(frontend: Record) -> bool:
    binds = tree.rows(frontend, "a_extaddr", "item")
    return frontend.get("type") == "http" and any(bind.get("extaddr_ssl") == "yes" for bind in binds)


def _backend_names(frontend: Record) -> Iterator[str]:
    yield tree.text(frontend, "backend_serverpool")
    for action in tree.rows(frontend, "a_actionitems", "item"):
        if action.get("action") == "use_backend":
            yield tree.text(action, "use_backendbackend")


def _backend_facts(name: str, backend: Record, *, by_family: bool) -> Iterator[Fact]:
    """With `by_family`, which transparent backends bring about, the package may leave out servers of either family."""
    servers = [row for row in tree.rows(backend, "ha_servers", "item") if row.get("status") != "inactive"]
    shared = _shared_options(backend)
    is_countable = not (by_family or _RAW_SERVER.search(tree.decoded(backend, "advanced_backend") + "\n" + shared))
    yield Fact(BACKEND, name, f"backend {name}", f"a pool of {len(servers)}" if is_countable else "a pool of *")
    for server in servers:
        address = tree.text(server, "address")
        if not by_family or re.fullmatch(r"[0-9.]+", address):
            subject = f"server {name}/{tree.text(server, 'name') or address}"
            yield Fact(BACKEND, name, subject, _server_text(server, shared))


def _shared_options(backend: Record) -> str:
    """What the package puts on each of a backend's server lines."""
    words = [] if backend.get("check_type") == "none" else ["check"]
    if backend.get("check_type") == "Agent":
        words += ["port", tree.text(backend, "monitor_agentport")]
    if tree.text(backend, "agent_check") not in ("", "0"):
        words += ["agent-check", "agent-port", tree.text(backend, "agent_port")]
    return " ".join([*words, tree.decoded(backend, "advanced")])


def _server_text(server: Record, shared: str) -> str:
    """Where a server is and how it is reached, such as `192.0.2.10:443 ssl check-port 81 backup`."""
    target = "a-socket" if server.get("forwardto") else _target(tree.text(server, "address"), tree.text(server, "port"))
    ssl = "ssl" if server.get("ssl") == "yes" else ""
    options = f"{ssl} {tree.text(server, 'status')} {shared} {tree.text(server, 'advanced')}"
    if target is None:
        return "*"
    if re.search(r"[\n\"'\\$]", options):  # only HAProxy's own parser can split that into words
        return f"{target} *"
    return " ".join([target, *_settings(options)])


def _target(address: str, port: str) -> str | None:
    """`address:port` as HAProxy spells it, or None if that is not certain."""
    if "@" in address or not re.fullmatch(r"[0-9]{0,5}", port):
        return None
    if ":" in address:
        try:
            parsed = ipaddress.IPv6Address(address)
        except ValueError:
            return None
        if not port or parsed.ipv4_mapped:
            return None
        address = str(parsed)
    return f"{address}:{int(port or 0)}"


def _settings(options: str) -> Iterator[str]:
    found: dict[str, str | bool] = {}
    words = iter(options.partition("#")[0].split())
    for word in words:
        if word in _TAKE_A_VALUE:
            found[word] = next(words, "").lstrip("0")
        elif word in _SWITCHES:
            setting, found[setting] = _SWITCHES[word]
    if found.get("ssl"):
        yield "ssl"
    for check, port, label in (("check", "port", "check-port"), ("agent-check", "agent-port", "agent-port")):
        if found.get(check) and found.get(port):
            yield f"{label} {found[port]}"
    yield from (status for status in ("backup", "disabled") if found.get(status))
