"""Values in definitions that reached the firewall as something else, since the controller read them as YAML 1.1."""

import re
from contextlib import suppress
from typing import Any

from renderer import yaml_reader
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.cluster.kinds.ingress import Ingress
from renderer.errors import PfgitopsError
from renderer.migration.controller import Controller
from renderer.migration.report import Findings
from renderer.pfsense import tree
from renderer.pfsense.fields import Base64, Flag, Secret, decoded
from renderer.pfsense.records import Definition, Rows
from renderer.plugins.model.context import RenderContext
from renderer.services.bgp.fields import FRR_NEIGHBOR_FIELDS, OPENBGPD_NEIGHBOR_FIELDS
from renderer.services.haproxy.fields import BACKEND_FIELDS, FRONTEND_FIELDS, SERVER_FIELDS
from renderer.shapes import TRUTH, Record, Shape

_TEMPLATE = "haproxy-ingress-proxy.pfsense.org/frontendDefinitionTemplate"
_RESPELT = re.compile(r"0[0-7]+|0x[0-9a-fA-F]+|[0-9]+(:[0-5]?[0-9])+|[0-9]+\.[0-9]*0")
_NOW_ON = (
    "These flags are now on. The controller stored a bare yes or true in a form that pfSense reads as off. "
    "Remove any that must stay off: `ssl`, for one, turns TLS on."
)
_NOW_OFF = "These flags are now off. The controller stored text that pfSense reads as on."
_NOW_ENCODED = "This text now takes effect. The controller stored it without the base64 that pfSense expects."
_NOW_AS_TYPED = (
    "These values now reach the firewall as typed. The controller read them as other numbers, or dropped them."
)


def find_scalars(controller: Controller, context: RenderContext, findings: Findings) -> None:
    """Look through every definition that is rendered."""
    if "haproxy-declarative" in context.plugins:
        for config_map in context.cluster.all(ConfigMap):
            _search_resources(config_map, findings)
    for ingress in dict.fromkeys(
        proxied.origin.subject for proxied in context.proxied if isinstance(proxied.origin, Ingress)
    ):
        text = context.cluster.objects[ingress].annotations.get(_TEMPLATE, "")
        _Search(ingress, text, findings).scan(FRONTEND_FIELDS, {"definition": _parsed(text)})
    if "metallb" in context.plugins:
        used = context.plugins["metallb"]["bgp-implementation"]
        template = tree.get(controller.config, "plugins", "metallb", "options", used, "template")
        shape = FRR_NEIGHBOR_FIELDS if used == "frr" else OPENBGPD_NEIGHBOR_FIELDS
        _Search("the metallb template", controller.text, findings).scan(shape, {"definition": template})
        if tree.text(template, "weight") == "0":
            findings.differs(_NOW_AS_TYPED, ["the metallb template: weight: 0"])


def _search_resources(config_map: ConfigMap, findings: Findings) -> None:
    for resource in resources(config_map):
        name = f"{config_map.subject}: {resource.get('type')} {tree.text(resource, 'definition', 'name')}"
        search = _Search(name, config_map.text("data"), findings)
        search.scan(BACKEND_FIELDS if resource.get("type") == "backend" else FRONTEND_FIELDS, resource)
        for server in rows(resource.get("ha_servers")):
            search.scan(SERVER_FIELDS, server, "ha_servers.")


def resources(config_map: ConfigMap) -> list[Record]:
    """A declarative ConfigMap's resources, as typed."""
    return rows(tree.get(_parsed(config_map.text("data")), "resources"))


def rows(value: Any) -> list[Record]:
    """The mappings of a list that is typed with or without `item:`."""
    value = value.get("item", value) if isinstance(value, dict) else value
    return tree.rows([value] if isinstance(value, dict) else value)


def _parsed(text: str) -> Any:
    with suppress(PfgitopsError):  # rendering reports it
        return next(iter(yaml_reader.parse(text, "")), None)
    return None


class _Search:
    """A search of the definitions in one YAML text, whose lines show which values have no quotes."""

    def __init__(self, subject: str, text: str, findings: Findings) -> None:
        self.subject, self.lines, self.findings = subject, text.split("\n"), findings

    def scan(self, shape: Definition, container: Record, prefix: str = "") -> None:
        """Note each value of the container's `definition` that the controller stored as something else."""
        record = container.get("definition")
        if not isinstance(record, dict):
            return
        for key, value in record.items():
            field = shape.shape_of(shape.renamed.get(key, key), record)
            if isinstance(field, Rows):
                for row in rows(value):
                    self.scan(field.row, {"definition": row}, f"{prefix}{key}.")
            elif value and isinstance(value, str | bool) and not isinstance(field, Secret | None):
                sentence = _difference(field, str(value), bare=self._is_bare(record, key))
                shown = "" if isinstance(field, Base64) else f": {'true' if value is True else value}"
                if sentence:
                    self.findings.differs(sentence, [f"{self.subject}: {prefix}{key}{shown}"])

    def _is_bare(self, record: Any, key: str) -> bool:
        """Whether the key's value was typed without quotes."""
        if not isinstance(record, yaml_reader.Map):
            return record[key] is True  # JSON
        line = "".join(self.lines[record.lines[key] - 1 :][:1])
        return bool(re.search(rf"""(?<![\w-]){re.escape(key)}["']?\s*:\s+(&\S+\s+)?[^\s"'&]""", line))


def _difference(field: Shape | None, value: str, *, bare: bool) -> str:
    """The sentence that says how the value now differs; empty if it does not."""
    if isinstance(field, Base64):
        return _NOW_ENCODED if decoded(value) is None else ""
    if isinstance(field, Flag):
        was_on = bool(field.normalize(value)) and not (bare and value.isalpha())  # a boolean is stored with no text
        return {(False, True): _NOW_ON, (True, False): _NOW_OFF}.get((was_on, TRUTH.get(value.lower(), was_on)), "")
    return _NOW_AS_TYPED if bare and _RESPELT.fullmatch(value) else ""
