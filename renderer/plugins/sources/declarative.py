"""The plugin `haproxy-declarative`: resources in ConfigMaps labelled `pfsense.org/type: declarative`."""

from dataclasses import replace
from typing import Any

from renderer import yaml_reader
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.errors import PfgitopsError, Problems, Where
from renderer.pfsense.records import Items
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.policy.permit import Permit
from renderer.plugins.resources.backend import BACKEND_RESOURCE
from renderer.plugins.resources.bgp_peering import BGP_PEERING_RESOURCE
from renderer.plugins.resources.certificate import CERTIFICATE_RESOURCE
from renderer.plugins.resources.dns_host import DNS_HOST_RESOURCE
from renderer.plugins.resources.dns_zone import DNS_ZONE_RESOURCE
from renderer.plugins.resources.firewall_alias import FIREWALL_ALIAS_RESOURCE
from renderer.plugins.resources.firewall_rule import FIREWALL_RULE_RESOURCE
from renderer.plugins.resources.frontend import FRONTEND_RESOURCE
from renderer.plugins.resources.haproxy_settings import HAPROXY_SETTINGS_RESOURCE
from renderer.plugins.resources.load_balancer import LOAD_BALANCER_RESOURCE
from renderer.plugins.resources.port_forward import PORT_FORWARD_RESOURCE
from renderer.plugins.resources.virtual_ip import VIRTUAL_IP_RESOURCE
from renderer.plugins.select.pools import pool_kinds_named
from renderer.shapes import Record, Struct, Tagged

RESOURCE_TYPES = {
    "backend": BACKEND_RESOURCE,
    "frontend": FRONTEND_RESOURCE,
    "load-balancer": LOAD_BALANCER_RESOURCE,
    "haproxy-settings": HAPROXY_SETTINGS_RESOURCE,
    "certificate": CERTIFICATE_RESOURCE,
    "dns-host": DNS_HOST_RESOURCE,
    "dns-zone": DNS_ZONE_RESOURCE,
    "firewall-alias": FIREWALL_ALIAS_RESOURCE,
    "firewall-rule": FIREWALL_RULE_RESOURCE,
    "port-forward": PORT_FORWARD_RESOURCE,
    "virtual-ip": VIRTUAL_IP_RESOURCE,
    "bgp-peering": BGP_PEERING_RESOURCE,
}
# Other keys are let be, so that they can hold anchors.
DATA = Struct(
    {"resources": Items(Tagged({name: resource.shape for name, resource in RESOURCE_TYPES.items()}))}, unknown="drop"
)


def embedded(config_map: ConfigMap, key: str, problems: Problems) -> tuple[Any, Where]:
    """The YAML document inside one of a ConfigMap's values, and its place; None if it is missing or at fault."""
    text = config_map.text(key)
    where = config_map.where(problems)
    if isinstance(text, yaml_reader.Block):
        where.line = text.line
    else:
        where = Where(problems, config_map.file, subject=config_map.subject, part=f"data.{key}")
    try:
        found = yaml_reader.parse(text, where.file, where.line)
    except PfgitopsError as error:
        problems += (replace(problem, subject=where.subject, part=where.part) for problem in error.problems)
        return None, where
    if len(found) != 1:
        config_map.where(problems).at(f"data.{key}").error(
            f"must hold one YAML document, not {len(found)}. Check its key."
        )
        return None, where
    return found[0], where


def _run(_options: Record, context: RenderContext) -> None:
    for config_map in context.cluster.all(ConfigMap):
        if not config_map.is_declarative:
            continue
        document, where = embedded(config_map, "data", context.problems)
        if isinstance(document, dict) and "resources" in document and config_map.salvaged is not None:
            document["resources"] = config_map.salvaged
        if isinstance(document, dict) and "resources" not in document:
            where.error("data.data has no `resources`. Put the list under that key; `resources: []` is an empty one.")
        elif document is not None:
            for resource in (DATA.read(document, where) or {}).get("resources", []):
                Permit.of(context.policy, config_map, resource["where"].at("type")).require_resource(resource["type"])
                RESOURCE_TYPES[resource["type"]].run(resource, config_map, context)


DECLARATIVE = Plugin(
    "haproxy-declarative", Struct(doc="Entries declared in ConfigMaps."), _run, reads_if_allowed=pool_kinds_named
)
