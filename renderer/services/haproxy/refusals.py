"""Entries from which the HAProxy package writes a file that its own check refuses.

The package writes only active frontends and the backends that they name, so the same fault elsewhere is a warning.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterator

from renderer.pfsense import tree
from renderer.pfsense.findings import Fault
from renderer.services.haproxy.fields import backends_used, is_primary, offloads_tls
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.shapes import Record

_NUMBER = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE]-?[0-9]+)?")
_OWN_VERIFICATION = re.compile(r"ca-file|verify\s+none")


def refusals(frontends: dict[str, Record], backends: dict[str, Record], wanted: Container[str]) -> Iterator[Fault]:
    """The faults of these frontends and backends, which are given by name."""
    active = {name: frontend for name, frontend in frontends.items() if frontend.get("status") == "active"}
    used = {name for frontend in active.values() for name in backends_used(frontend)}
    for name, backend in backends.items():
        for field, problem, fix in _missing_settings(backend):
            yield Fault(BACKEND, name, field, problem, fix, "error" if name in used else "warning")
    for first, later in _equal_names(backends):
        problem = f"pfSense takes the backends {first!r} and {later!r} for one, since they are the same number."
        for name in (first, later):
            if BACKEND.entry_name(name) in wanted:
                fix = "Put a letter in one of the names."
                yield Fault(BACKEND, name, "name", problem, fix, "error" if later in used else "warning")
    for name, frontend in active.items():
        if _lacks_first_certificate(frontend, frontends):
            problem = "it has ha_certificates but no ssloffloadcert, which fails HAProxy's check."
            yield Fault(FRONTEND, name, "ssloffloadcert", problem, "Move one of them to ssloffloadcert.")


def _missing_settings(backend: Record) -> Iterator[tuple[str, str, str]]:
    """The settings that lack a companion, each as its field, the problem and the fix."""
    servers = [row for row in tree.rows(backend, "ha_servers", "item") if row.get("status") != "inactive"]
    needs = {}
    if tree.text(backend, "persist_sticky_type").startswith("stick_"):
        needs["persist_sticky_type"] = "persist_stick_tablesize: 50k", "persist_stick_expire: 30m"
    if servers and tree.text(backend, "agent_check"):
        needs["agent_check"] = "agent_inter: 2000", "agent_port: PORT"
    for field, examples in needs.items():
        for example in examples:
            if not tree.text(backend, companion := example.partition(":")[0]):
                yield field, f"without {companion}, it fails HAProxy's check.", f"Add `{example}`."
    if any(_verifies_without_authority(server, backend) for server in servers):
        problem = "a server has sslserververify but no certificate authority, which fails HAProxy's check."
        yield "ha_servers", problem, "Add `ssl-server-ca: {certificate: NAME}` to it."


def _verifies_without_authority(server: Record, backend: Record) -> bool:
    if not server.get("ssl") == server.get("sslserververify") == "yes" or tree.text(server, "ssl-server-ca"):
        return False
    raw = tree.text(server, "advanced"), tree.decoded(backend, "advanced"), tree.decoded(backend, "advanced_backend")
    return not any(map(_OWN_VERIFICATION.search, raw))


def _equal_names(backends: dict[str, Record]) -> Iterator[tuple[str, str]]:
    """The pairs of names that PHP's `==` takes for one. The package finds only the first of each."""
    by_value = defaultdict(list)
    for name in filter(_NUMBER.fullmatch, backends):
        by_value[int(name) if name.isdecimal() else float(name)].append(name)
    return ((first, later) for first, *others in by_value.values() for later in others)


def _lacks_first_certificate(frontend: Record, frontends: dict[str, Record]) -> bool:
    if is_primary(frontend) or not offloads_tls(frontend) or tree.text(frontend, "ssloffloadcert"):
        return False
    parent = frontends.get(tree.text(frontend, "primary_frontend"), {})
    return offloads_tls(parent) and bool(tree.rows(frontend, "ha_certificates", "item"))
