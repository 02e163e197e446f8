"""What listens on the firewall itself, apart from HAProxy, and who else opens ports."""

from collections.abc import Iterator
from typing import NamedTuple

from renderer.exposure.model import Reach, Service
from renderer.pfsense import tree
from renderer.services.filter.traffic import builtin, numbers
from renderer.services.filter.traffic.numbers import ANY_ADDRESS, ANY_PORT, PROTOCOLS
from renderer.services.filter.traffic.sets import Packets, Spans
from renderer.services.filter.traffic.site import LOOPBACK, Site
from renderer.shapes import Record


class Listener(NamedTuple):
    """The packets that a daemon takes."""

    packets: Packets
    service: Service
    name: str


def listeners(config: Record, site: Site) -> Iterator[Listener]:
    """The GUI, SSH and the resolvers, if they are on."""
    everywhere = Packets(ANY_PORT, site.itself | LOOPBACK, ANY_ADDRESS, PROTOCOLS["tcp"])
    for name, port in builtin.gui_ports(config).items():
        yield Listener(everywhere._replace(ports=port), "gui", name)
    if builtin.has_ssh(config):
        yield Listener(everywhere._replace(ports=builtin.ssh_port(config)), "ssh", "SSH")
    if tree.get(config, "dnsmasq", "enable") is not None:
        yield Listener(_dns(config["dnsmasq"], "interface", site), "resolver", "the DNS forwarder")
    if tree.get(config, "unbound", "enable") is not None:
        unbound = config["unbound"]
        sockets = [_dns(unbound, "active_interface", site)]
        if "enablessl" in unbound:
            port = numbers.ports(tree.text(unbound, "tlsport")) or Spans.of(853)
            sockets.append(sockets[0]._replace(ports=port, protocols=PROTOCOLS["tcp"]))
        clients = _clients(unbound, site)
        for packets in sockets:
            yield Listener(packets._replace(sources=clients), "resolver", "the DNS resolver")
            others = packets._replace(sources=ANY_ADDRESS - clients)
            yield Listener(others, "resolver", "the DNS resolver (its access lists may refuse)")


def _dns(section: Record, field: str, site: Site) -> Packets:
    keys = tree.text(section, field).split(",")
    addresses = site.itself | LOOPBACK
    if keys != [""] and "all" not in keys:
        addresses = Spans.union(LOOPBACK if key == "lo0" else site.address(key) for key in keys)
    port = numbers.ports(tree.text(section, "port")) or Spans.of(53)
    return Packets(port, addresses, ANY_ADDRESS, PROTOCOLS["tcp/udp"])


def _clients(unbound: Record, site: Site) -> Spans:
    """Whom Unbound answers. The longest prefix decides."""
    lists = []
    if "disable_auto_added_access_control" not in unbound:
        inside = (key for key in site.interfaces if key not in site.internet)
        subnets = (site.named(key, family) for key in inside for family in numbers.FAMILIES)
        lists += [(Spans(pair), True) for subnet in subnets if subnet for pair in subnet.known.pairs()]
    for acl in tree.rows(unbound, "acls"):
        for row in tree.rows(acl, "row"):
            if network := numbers.addresses(f"{tree.text(row, 'acl_network')}/{tree.text(row, 'mask')}"):
                lists.append((network, tree.text(acl, "aclaction").startswith("allow")))
    clients = Spans()
    for network, allows in sorted(lists, key=lambda item: item[0].edges[0] - item[0].edges[-1]):
        clients = clients | network if allows else clients - network
    return clients


def unknown_openings(config: Record, site: Site, interface: str) -> Iterator[Reach]:
    """What may get through by rules that config.xml does not hold."""
    anything = Reach(interface, interface in site.internet, builtin.EVERYTHING, "any", named=False)
    own = builtin.EVERYTHING._replace(destinations=site.own.get(interface, Spans()))
    upnp = tree.get(config, "installedpackages", "miniupnpd", "config")
    if own.destinations and tree.text(upnp, "enable") and interface == (tree.text(upnp, "ext_iface") or "wan"):
        yield anything._replace(
            packets=own._replace(protocols=PROTOCOLS["tcp/udp"]),
            address=site.words(own.destinations),
            target="any host that asks for a port through UPnP",
            doubts=("UPnP is on, and its forwards are not in config.xml",),
        )
    tunnels = (tree.text(row, "interface") for row in tree.rows(config, "ipsec", "phase1") if "disabled" not in row)
    if own.destinations and any(key == interface or site.address(key) & own.destinations for key in tunnels):
        ike = own._replace(ports=Spans.of(500) | Spans.of(4500), protocols=PROTOCOLS["udp"])
        for packets in (ike, own._replace(protocols=PROTOCOLS["esp"])):
            doubts = ("pfSense adds rules for the peers of IPsec tunnels",)
            yield anything._replace(
                packets=packets, address=site.words(own.destinations), target="IPsec", doubts=doubts
            )
    for package in tree.rows(config, "installedpackages", "package"):
        name = tree.text(package, "name")
        if tree.text(package, "filter_rule_function") and not name.lower().startswith("haproxy"):
            doubts = (f"the package {name} can add rules that are not in config.xml",)
            yield anything._replace(target=f"whatever the package {name} lets in", doubts=doubts)


def portal_doubts(config: Record, interface: str) -> tuple[str, ...]:
    """The doubt that a captive portal casts on all that arrives on its interfaces."""
    zones = tree.get(config, "captiveportal")
    for zone in zones.values() if isinstance(zones, dict) else ():
        if tree.get(zone, "enable") is not None and interface in tree.text(zone, "interface").split(","):
            return ("the captive portal may hold it back",)
    return ()
