"""The Kubernetes objects behind our entries, as the fragments note them."""

from collections.abc import Mapping
from functools import cache

from renderer.exposure.model import Objects
from renderer.pfsense.kinds import Entry
from renderer.services.haproxy.routing.routes import host_sources


def objects_in(entries: Mapping[str, Entry]) -> Objects:
    """The objects behind each of these entries, or behind one host of a compact frontend."""
    hosts = cache(lambda name: host_sources(entries[name].notes))
    return lambda name, host: (hosts(name).get(host or "") or entries[name].sources) if name in entries else None
