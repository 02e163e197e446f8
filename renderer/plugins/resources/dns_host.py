"""The declarative resource `dns-host`."""

from dataclasses import replace

from renderer.cluster.kinds.base import KubeObject
from renderer.pfsense.fields import Field
from renderer.plugins.build.dns import ADDRESSES, declare_name, dns_backends
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.shapes import Record, Struct, Text


def _dns_host(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    if resource["addresses"]:
        declare_name(resource, resource["addresses"], origin, context)
    else:
        resource["where"].at("addresses").error("is empty. Give at least one IP address.")


DNS_HOST_RESOURCE = ResourceType(
    Struct(
        {
            "hostname": Text(required=True),
            "addresses": replace(ADDRESSES, required=True, doc="IPv4 and IPv6 addresses."),
            "description": Field(),
            "dnsBackends": dns_backends(None),
        },
        doc="A fixed DNS name.",
    ),
    _dns_host,
)
