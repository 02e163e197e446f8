"""What an object supplies to entries that do not list it among their sources."""

import re
from collections.abc import Iterator

from renderer.cluster.kinds.gateway_api import Gateway, ListenerSet, parent_subject
from renderer.cluster.kinds.gateway_routes import GatewayRoute
from renderer.cluster.kinds.service import Service
from renderer.errors import first_few
from renderer.explain.index import Rendered
from renderer.pfsense import tree


def supplies(subject: str, rendered: Rendered) -> Iterator[str]:
    """A line for each way in which others use the object."""
    found = rendered.context.cluster.objects.get(subject)
    if found is None:
        return
    if routes := attached_routes(subject, rendered):
        yield f"is a parent of {first_few(routes)}"
    rows = found.endpoints if isinstance(found, Gateway | Service) else tree.rows(found.body, "status", "addresses")
    addresses = {row.get("ip") or row.get("address") for row in rows} - {None}
    for name, normalized in rendered.normalized_records.items() if addresses else ():
        if any(server.get("address") in addresses for server in tree.rows(normalized, "ha_servers")):
            yield f"is a server of {name}"
        elif subject not in rendered.entries[name].sources:
            words = {word for _, value in tree.leaves(normalized) for word in re.split(r"[,\s]", str(value))}
            if used := sorted(words & addresses):
                yield f"has the address {first_few(used)} that {name} uses"


def attached_routes(subject: str, rendered: Rendered) -> list[str]:
    """The routes that give an entry and that a Gateway or a ListenerSet has accepted."""
    cluster = rendered.context.cluster
    parents = {subject, *(one.subject for one in cluster.all(ListenerSet) if one.gateway_subject == subject)}
    used = {source for entry in rendered.entries.values() for source in entry.sources}
    return [
        route.subject
        for route in cluster.all(GatewayRoute)
        if route.subject in used and not parents.isdisjoint(map(parent_subject, route.accepted_parents()))
    ]
