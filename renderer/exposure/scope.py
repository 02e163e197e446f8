"""Which changes can alter exposure, and which fragments it takes to tell how. Neither answer loads the analysis."""

import re
from collections.abc import Mapping, Sequence

from renderer.pfsense import tree
from renderer.pfsense.changes import Change
from renderer.pfsense.kinds import Entry
from renderer.services.haproxy.describe import binds
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.routing.routes import mentions, names_in, parent_of
from renderer.shapes import Record

_SERVICES = ("haproxy", "filter", "vip")
# The lines of a shared frontend that only sends exact host names to backends. Any other line makes it needed.
# It has no capturing group, since one within a possessive repeat can make `re` raise SystemError.
_HOST_ROUTES = re.compile(
    r"""(?:\s*+(?:
        <\?xml[^>]*> | <pfsense[^>]*> | </?(?:pfsense|installedpackages|haproxy|ha_backends|item|ha_acls|a_actionitems)>
      | <(?:name|status|secondary|primary_frontend|casesensitive|use_backendbackend|acl)>[^<]*</\w+>
      | <descr>.*</descr>
      | <action>use_backend</action>
      | <expression>path_\w+</expression>\s*<value>[^<]*</value>
      | <expression>(?:host|ssl_sni)_matches</expression>\s*<value>[\w.-]+</value>
      | <expression>host_regex</expression>\s*<value>\^(?:[\w-]|\\\.)+\(:\[0-9\]\+\)\?\$</value>
    ))*+\s*""",
    re.VERBOSE,
)
_HOST = re.compile(r"<expression>(?:host|ssl_sni)_\w+</expression>\s*<value>([^<(]*)")
_NAME = re.compile(r"<name>([^<]*)")
_BACKEND = re.compile(r"<(?:use_backendbackend|backend_serverpool)>([^<]*)")


def can_alter_exposure(change: Change) -> bool:
    """Whether a change can alter what is reachable. Other servers in a pool are only another target."""
    is_pool = change.kind is BACKEND and change.action == "change" and change.differing() == ["ha_servers"]
    is_pool = is_pool and _outlets(change.before) == _outlets(change.after)
    return change.alters_service and change.kind.service in _SERVICES and not is_pool


def _outlets(backend: Record) -> set[tuple[str, ...]]:
    """A pool's servers without their addresses. An empty pool serves nothing, and a server can be another frontend."""
    fields = ("status", "forwardto", "port", "advanced")
    return {tuple(tree.text(row, field) for field in fields) for row in tree.rows(backend, "ha_servers")}


def adds_listener(change: Change) -> bool:
    """Whether a frontend starts to listen somewhere."""
    return change.kind is FRONTEND and not set(binds(change.after)) <= set(binds(change.before))


def hand_made_parents(entries: Mapping[str, Entry]) -> list[str]:
    """The parents of these frontends that are not among them."""
    parents = {parent_of(entry.record) for entry in entries.values() if entry.kind is FRONTEND}
    return sorted(name for name in parents if FRONTEND.entry_name(name) not in entries)


def is_analysed(path: str) -> bool:
    """Whether the analysis reads the fragment at this path."""
    return path.partition("/")[0] in _SERVICES


def bystanders(changes: Sequence[Change], old: Mapping[str, bytes], new: Mapping[str, bytes]) -> set[str]:
    """The paths of the fragments that only route other hosts, if these changes only route hosts themselves.

    Such a fragment adds the same to both sides and blocks nothing, so leaving it out hides no difference.
    """
    words: set[str] = set()
    for change in changes:
        texts = [_text(side[path]) for side in (old, new) if (path := f"{change.name}.xml") in side]
        if change.kind is FRONTEND and all(map(_routes_only_hosts, texts)):
            words.update(*(names_in(word) for text in texts for word in (*_HOST.findall(text), *_NAME.findall(text))))
        elif change.kind is BACKEND:
            words.update(names_in(change.key))
        else:
            return set()
    frontends = [(path, _text(data)) for side in (old, new) for path, data in side.items() if _is_frontend(path)]
    needed = {path for path, text in set(frontends) if not _routes_only_hosts(text) or _concerns(text, words)}
    others = {path for path, _ in frontends} - needed
    used, unused = (
        {
            f"{BACKEND.entry_name(name)}.xml"
            for path, text in frontends
            if path in paths
            for name in _BACKEND.findall(text)
        }
        for paths in (needed, others)
    )
    return others | (unused - used)


def _is_frontend(path: str) -> bool:
    return path.startswith(f"{FRONTEND.folder}/")


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _routes_only_hosts(text: str) -> bool:
    has_routes = "<secondary>yes<" in text and "<action>" in text  # ACLs alone are there for other frontends
    return has_routes and bool(_HOST.search(text) and _HOST_ROUTES.fullmatch(text))


def _concerns(text: str, words: set[str]) -> bool:
    """Whether a frontend has one of these as a host, as the name of an ACL, or as a backend."""
    return mentions(" ".join(word for field in (_HOST, _NAME, _BACKEND) for word in field.findall(text)), words)
