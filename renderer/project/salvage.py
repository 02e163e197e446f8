"""A declarative ConfigMap with errors, cut down to the resources that can still be rendered."""

import re
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from renderer.cluster.kinds.config_map import ConfigMap
from renderer.errors import Problem, Problems
from renderer.pfsense import tree
from renderer.pfsense.fields import Reference
from renderer.plugins.model.context import RenderContext
from renderer.plugins.sources.declarative import embedded
from renderer.services.certs.kinds import CERTIFICATE
from renderer.services.haproxy.fields import backends_used, is_primary
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.shapes import Record

# Set in the snapshot, so that rendering from it gives what the refresh gave, even without --keep-going.
MARK = "pfgitops.pfsense.org/has-errors"
_PLACE = re.compile(r"resources\[(\d+)\](?:\.ha_servers\[(\d+)\]|\.(serviceName)|\.(allowFrom|allowOn))?")
_SERVICE_KEYS = ("serviceName", "serviceNamespace", "serviceLabelSelector")
_KINDS = {"backend": [BACKEND], "frontend": [FRONTEND], "load-balancer": [BACKEND, FRONTEND]}


def marked(config_map: ConfigMap) -> ConfigMap:
    """The ConfigMap with the annotation that says that it is rendered in part."""
    annotations = dict(sorted((config_map.annotations | {MARK: "true"}).items()))
    metadata = config_map.body["metadata"] | {"annotations": annotations}
    return replace(config_map, body=config_map.body | {"metadata": metadata})


class Salvage:
    """What is left of one ConfigMap. `lost` names the frontends, backends and certificates that were cut."""

    def __init__(self, config_map: ConfigMap, *, is_trusted: bool) -> None:
        self.config_map, self.subject, self.is_trusted = config_map, config_map.subject, is_trusted
        self.resources = _as_list(tree.get(embedded(config_map, "data", Problems())[0], "resources"))
        self.lost: set[str] = set()
        self._emptied: set[int] = set()

    def cut(self, errors: Sequence[Problem]) -> list[str] | None:
        """Cut the least that these errors spoil, and give each one's outcome; None if one is not about a resource."""
        places = [place for error in errors if (place := _PLACE.match(error.field))]
        if len(places) < len(errors):
            return None
        whole = {int(place[1]) for place in places if not self._is_part(place)}
        outcomes = {index: self._cut_resource(index) for index in whole}
        return [outcomes.get(int(place[1])) or self._cut_part(place) for place in places]

    def _is_part(self, place: re.Match[str]) -> bool:
        kind = tree.text(self.resources[int(place[1])], "type")
        if place[4]:
            return kind in ("frontend", "load-balancer")
        return bool(place[2] and kind == "backend") or bool(place[3] and kind == "firewall-alias")

    def _cut_part(self, place: re.Match[str]) -> str:
        """Cut one lookup or server, or `allowFrom`. The resource is copied first, since an anchor may share it."""
        resource = self.resources[int(place[1])] = copy(self.resources[int(place[1])])
        if place[4]:
            resource.update(allowFrom=None, allowOn=None)
            return "The frontend is kept, and its ports are not opened."
        if place[2]:
            resource["ha_servers"] = _as_list(resource["ha_servers"])
            resource["ha_servers"][int(place[2])] = None
            return "This item is left out, and the backend keeps its other servers."
        resource.update(dict.fromkeys(_SERVICE_KEYS), addresses=resource.get("addresses") or [])
        return "The Service is left out, and the alias keeps its other members."

    def _cut_resource(self, index: int) -> str:
        """Cut a whole resource. A backend or alias stays as an empty one, since frontends and rules refer to it."""
        resource = self.resources[index]
        kind, name = (
            tree.text(resource, "type"),
            tree.text(resource, "definition", "name") or tree.text(resource, "name"),
        )
        empty: dict[str, Record] = {
            "backend": {"definition": {"name": name}},
            "firewall-alias": {"name": name, "addresses": []},
        }
        # A tenant's error may be that the policy refuses the resource.
        if kind in empty and name.strip() and self.is_trusted and index not in self._emptied:
            self._emptied.add(index)
            self.resources[index] = {"type": kind, **empty[kind]}
            return "Its content is left out, and it stays as an empty entry."
        self.resources[index] = None
        self.lost.update(entry_kind.entry_name(name) for entry_kind in _KINDS.get(kind, ()))
        if kind == "certificate" and not self.is_trusted:  # a trusted one stops the plan, which keeps the site up
            self.lost.add(CERTIFICATE.entry_name(name))
        return "The resource is left out."


def _as_list(value: Any) -> list[Any]:
    """A copy of a list that is typed with or without `item:`."""
    value = value["item"] if isinstance(value, dict) and list(value) == ["item"] else value
    return copy(value) if isinstance(value, list) else [value]


def refuse_dependents(salvages: Collection[Salvage], context: RenderContext) -> None:
    """Report the frontends and routes that need an entry that was cut, since no plan with them could be applied.

    A tenant's loss counts only within its ConfigMap: it could otherwise name a hand-made entry that others use.
    """
    present = {claim.entry.name for claim in context.claims} if salvages else set()
    losses = [(salvage, lost) for salvage in salvages if (lost := salvage.lost - present)]
    if not losses:
        return
    needs = [
        (context.where(route.origin), route.parent, [BACKEND.entry_name(route.backend)]) for route in context.proxied
    ]
    for claim in context.claims:
        if claim.entry.kind is FRONTEND and isinstance(claim.origin, ConfigMap):
            record = claim.entry.record
            parent = "" if is_primary(record) else tree.text(record, "primary_frontend")
            needs.append(
                (claim.where, parent, [*map(BACKEND.entry_name, backends_used(record)), *_certificates(record)])
            )
    for where, parent, used in needs:
        needed = set(used) | ({FRONTEND.entry_name(parent)} if parent else set())
        for salvage, lost in losses:
            if (salvage.is_trusted or where.subject == salvage.subject) and (missing := needed & lost):
                where.error(f"needs {min(missing)}, which is in error in {salvage.subject}. Correct that.")


def _certificates(frontend: Record) -> list[str]:
    references = (value for _, value in tree.leaves(frontend) if isinstance(value, Reference))
    return [CERTIFICATE.entry_name(found.name) for found in references if found.kind == "certificate"]
