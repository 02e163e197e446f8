"""What is wrong with a rule or forward whose fields are each valid. pfSense would mostly write a wider rule."""

from renderer.errors import Where
from renderer.pfsense import tree
from renderer.pfsense.addresses import LAST_PORT, family
from renderer.services.filter.rules.fields import WITH_PORTS, is_alias, port_range
from renderer.shapes import Record

ENDS = ("source", "destination")
FAMILIES = {"inet": ("IPv4",), "inet6": ("IPv6",), "inet46": ("IPv4", "IPv6")}


def check_rule(rule: Record, where: Where) -> None:
    """Report ends that are ambiguous, of the wrong family, or have a port that pfSense would drop."""
    for name in ENDS:
        end, here = rule[name], where.at(name)
        given = [tag for tag in ("any", "network", "address") if tag in end]
        if len(given) != 1:
            here.error(f"has {' and '.join(given) or 'no address'}. Give exactly one of any, network and address.")
        elif "any" in end and "not" in end:
            here.error("is `not any`, which matches nothing. Give an address.")
        if "port" in end and rule.get("protocol") not in WITH_PORTS:
            here.error("has a port, which pfSense drops without TCP or UDP. Use the protocol tcp, udp or tcp/udp.")
        _check_family(end.get("address", ""), rule, here)


def check_forward(forward: Record, where: Where) -> None:
    """Report what a rule must not have either, and targets and ports that pfSense would change."""
    check_rule(forward, where)
    _check_family(forward["target"], forward, where.at("target"))
    if "/" in forward["target"]:
        where.at("target").error("is a network. Use one address, or an alias.")
    if forward.get("natreflection") == "enable" and forward["ipprotocol"] == "inet6":
        where.at("natreflection").error("pfSense's proxy has no IPv6. Use purenat.")
    port, local = tree.text(forward, "destination", "port"), forward["local-port"]
    ports, first = port_range(port), port_range(local)
    if not port:
        where.at("destination").error("has no port, so every port would be forwarded. Give a port or a range.")
    elif not (ports and first):
        if port != local:
            where.at("local-port").error("differs from the destination's, and one is an alias. Use the same for both.")
    elif len(first) > 1:
        where.at("local-port").error("is a range. Give its first port.")
    elif first[0] + len(ports) - 1 > LAST_PORT:
        where.at("local-port").error(f"starts a range that ends past {LAST_PORT}. Start it lower.")


def _check_family(address: str, row: Record, where: Where) -> None:
    if address and not is_alias(address) and (family(address),) != FAMILIES[row["ipprotocol"]]:
        families = " and ".join(FAMILIES[row["ipprotocol"]])
        where.error(f"{address} is {family(address)}, and this is for {families}. Keep to one family.")
