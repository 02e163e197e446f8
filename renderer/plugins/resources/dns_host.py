"""The plugins `pfsense-dns-services` and `pfsense-dns-ingresses`, and the declarative resource `dns-host`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.core import Service
from renderer.pfsense.addresses import sorted_ips
from renderer.pfsense.fields import Field
from renderer.plugins.build.dns import ADDRESSES, DNS_OPTIONS, TARGET, dns_backends, is_publishable
from renderer.plugins.model.job import Job, Name, Plugin, ResourceType
from renderer.plugins.select.nodes import published_addresses
from renderer.plugins.select.objects import HOST_REGEX, INGRESS_CHOICE, Selection, selector_options, tidy_name
from renderer.shapes import Record, Struct, Text

SWITCH = "dns.pfsense.org/enabled"
_HOSTNAME = "dns.pfsense.org/hostname"


def publish(selection: Selection, origin: KubeObject, hosts: Iterable[str], lookup: Callable[[], list[str]]) -> None:
    """Claim an object's names, at its `target` annotation or else at the addresses that `lookup` gives."""
    job, tidy = selection.job, [name for name in dict.fromkeys(map(tidy_name, hosts)) if name]
    if not tidy:
        selection.skip(origin, "it names no host")
    names = [name for name in tidy if selection.allows(origin, name) and is_publishable(name, job.at(origin))]
    if not names:
        return
    target = selection.annotation(origin, TARGET, ADDRESSES)
    addresses = tuple(sorted_ips(target or lookup()))
    if addresses:
        job.names += [Name(name, selection.options["dnsBackends"], origin, job.at(origin), addresses) for name in names]


def _services(options: Record, job: Job) -> None:
    selection = Selection(SERVICES.name, options, job)
    for service in selection.selected(
        (each for each in job.cluster.all(Service) if _HOSTNAME in each.annotations), "service"
    ):
        if service.type != "LoadBalancer" and not service.annotations.get(TARGET):
            selection.skip(service, f"it is not a LoadBalancer, and has no {TARGET}")
        elif selection.is_enabled(service, SWITCH):
            publish(
                selection,
                service,
                service.annotations[_HOSTNAME].split(","),
                partial(published_addresses, service, job),
            )


def _ingresses(options: Record, job: Job) -> None:
    selection = Selection(INGRESSES.name, options, job)
    for ingress in selection.ingresses(SWITCH):
        hosts = (rule.get("host", "") for rule in ingress.rules)
        publish(selection, ingress, hosts, partial(published_addresses, ingress, job))


def declare_name(resource: Record, addresses: Iterable[str], origin: KubeObject, job: Job) -> None:
    """Claim a resource's `hostname`, in its own DNS services or else in those that the DNS plugins use."""
    name, where = tidy_name(resource["hostname"]), resource["where"].at("hostname")
    used = sorted({service for options in job.plugins.values() for service in options.get("dnsBackends", ())})
    services = resource.get("dnsBackends", used or ["unbound"])
    if any(each.name == name and set(each.services) & set(services) for each in job.names if each.origin is origin):
        where.error(f"{name} is declared twice. Put all of its addresses in one resource.")
    elif is_publishable(name, where):
        description = resource.get("description", "")
        job.names.append(Name(name, services, origin, where, tuple(sorted_ips(addresses)), description=description))


def _dns_host(resource: Record, origin: KubeObject, job: Job) -> None:
    if resource["addresses"]:
        declare_name(resource, resource["addresses"], origin, job)
    else:
        resource["where"].at("addresses").error("is empty. Give at least one IP address.")


SERVICES = Plugin(
    "pfsense-dns-services",
    Struct(
        selector_options("service", "metadata.namespace", "spec.type", "spec.clusterIP") | HOST_REGEX | DNS_OPTIONS,
        doc=f"A host override for each name in a LoadBalancer Service's {_HOSTNAME} annotation.",
    ),
    _services,
)
INGRESSES = Plugin(
    "pfsense-dns-ingresses",
    Struct(INGRESS_CHOICE | DNS_OPTIONS, doc="A host override for each Ingress host."),
    _ingresses,
)
RESOURCE = ResourceType(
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
