"""The declarative resource `virtual-ip`."""

import hashlib

from renderer.cluster.kinds.base import KubeObject
from renderer.pfsense.fields import Field, Secret
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.plugins.model.templates import Draft
from renderer.services.vip.fields import INTERFACE, INTERFACE_HINT, MODES, PARENT_PREFIX, host_address, is_carp
from renderer.services.vip.kinds import VIRTUAL_IP
from renderer.shapes import Choice, Integer, Parsed, Record, Struct, Text

_CARP_KEYS = ("vhid", "password", "advskew", "advbase")


def _run(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    where, known = resource["where"], len(context.problems)
    if is_carp(resource):
        for key in ("vhid", "password"):
            if key not in resource:
                where.error(f"a CARP address needs `{key}`. Add it.")
        if resource["interface"].startswith(("lo0", PARENT_PREFIX)):
            where.at("interface").error("can hold only IP aliases. Give a CARP address an interface such as lan.")
    else:
        for key in (key for key in _CARP_KEYS if key in resource):
            where.at(key).error("is only for a CARP address. Add `mode: carp`, or remove it.")
    if len(context.problems) > known:
        return
    address = str(resource["address"].ip)
    variables = {
        "mode": resource.get("mode", "ipalias"),
        "interface": resource["interface"],
        "address": address,
        "bits": resource["address"].network.prefixlen,
        "uniqid": hashlib.sha256(address.encode()).hexdigest()[:13],
        "description": resource.get("description", ""),
    }
    given = {key: resource[key] if key == "password" else str(resource[key]) for key in _CARP_KEYS if key in resource}
    context.claim(VIRTUAL_IP, Draft("virtual-ip", variables, given), origin, where)


VIRTUAL_IP_RESOURCE = ResourceType(
    Struct(
        {
            "interface": Text(INTERFACE, INTERFACE_HINT, required=True, doc="The interface, such as lan or opt1."),
            "address": Parsed(host_address, required=True, doc="The address and its prefix length."),
            "mode": Choice(MODES, doc="An IP alias, which is the default, or a CARP address."),
            "vhid": Integer(1, 255, doc="The CARP group, which is unique on its network."),
            "password": Secret(doc="The CARP password, as {secret: NAME}."),
            "advskew": Integer(0, 254, doc="The firewall with the lowest becomes CARP master. By default 0."),
            "advbase": Integer(1, 254, doc="Seconds between CARP advertisements. By default 1."),
            "description": Field(),
        },
        doc="A further address of the firewall.",
    ),
    _run,
)
