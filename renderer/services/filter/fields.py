"""The fields and names of firewall aliases."""

import re
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Any

from renderer.errors import Where, quoted
from renderer.pfsense.fields import Description, Field, Select
from renderer.pfsense.records import Definition
from renderer.shapes import Record

MOST_MEMBERS = 5000  # what the GUI's form can still save
_PF_WORDS = """
    all allowopts altq anchor antispoof any arrow bandwidth binat binatanchor bitmask block blockpolicy buckets cbq
    code codel codelq crop debug divertreply divertto dnpipe dnqueue drop dropovl error ether failpolicy fairq
    fastroute file filename fingerprints flags floating flush for fragcrop fragdrop fragment from global group hfsc
    hogs hostid icmp6type in include inet inet6 interval ipsec keep keepcounters l2tp l3 label limit linkshare load
    log loginterface mapeportset match max maxsrcconn maxsrcconnrate maxsrcnodes maxsrcstates minttl modulate nat no
    noroute nosync on openvpn optimization os out overload pass port pppoe pptp prio priority priq probability proto
    qlimit queue quick random rdr realtime reassemble replyto return returnicmp6 ridentifier route rtable rule
    ruleset_optimization scrub set settos skip sloppy sourcehash state statepolicy staticport stickyaddress syncookies
    synproxy table tag tagged target tbrsize timeout to tos ttl upperlimit urpffailed user
"""
_TABLES = "bogons bogonsv6 negate_networks snort2c sshguard tonatsubnets virusprot vpn_networks"
# The commoner names of the firewall's /etc/protocols and /etc/services. A live apply has the firewall test the rest.
_PROTOCOLS_AND_SERVICES = """
    ah carp esp gre icmp igmp ip ipv6 ospf pfsync pim sctp tcp udp auth bgp domain echo ftp git http https imap imaps
    irc kerberos ldap ldaps login mail mysql nfs ntp pop3 pop3s postgresql printer radius rsync shell sip smtp smtps
    snmp ssh submission syslog telnet tftp time www
"""
_RESERVED = frozenset(f"{_PF_WORDS} {_TABLES} {_PROTOCOLS_AND_SERVICES}".split())

# Names that pfSense accepts or once did, so that fragments may hold them, each with what becomes of such an alias.
_CONTESTED = {
    "(?i)(wan|lan|opt[0-9]+|enc0|l2tp|openvpn|pppoe|wireguard)__network": (
        "pfSense keeps an interface's subnets in a table of that name"
    ),
    "_(loopback|linklocal|private|multicast|reserved)(4|6|46)_|_nat64reserved_": (
        "pfSense after 2.7 has an alias of that name, whose members replace these"
    ),
    "pfB_.*": "pfBlockerNG deletes the aliases that start with pfB_ and are not its own",
}


def name_trouble(name: str) -> str | None:
    """What something else on a firewall does to an alias of this name, as a sentence."""
    reasons = (reason for pattern, reason in _CONTESTED.items() if re.fullmatch(pattern, name))
    return next((f"the name {name!r} is reserved: {reason}." for reason in reasons), None)


@dataclass(frozen=True, kw_only=True)
class AliasName(Field):
    """A name that pf and the GUI both accept."""

    pattern: str | None = r"(?![0-9]+$|_+$)[A-Za-z0-9_]{1,31}"
    expected: str = "up to 31 letters, digits and '_', and not only digits or only '_'"

    def read(self, value: Any, where: Where) -> Any:
        name = super().read(value, where)
        if name and (name.lower() in _RESERVED or re.match("pkg_|cpzoneid_", name, re.IGNORECASE)):
            return where.error(f"pfSense reserves the name {quoted(name)}. Use another, such as 'k8s_{name[:27]}'.")
        return name


def member(text: str) -> str:
    """An address or a network in its usual spelling; ValueError if it is neither."""
    try:
        network = ip_network(text.replace("%", " "))
    except ValueError:
        raise ValueError(
            f"{quoted(text)} is neither an IP address nor a network. Write one like 192.0.2.0/24."
        ) from None
    return str(network if network.num_addresses > 1 else network.network_address)


class _Members(Field):
    def read(self, value: Any, where: Where) -> Any:
        try:
            return " ".join(map(member, (super().read(value, where) or "").split())) or None
        except ValueError as error:
            return where.error(str(error))

    def normalize(self, value: Any) -> Any:
        """One member a line. The GUI adds /32 or /128 to the addresses in a network alias."""
        return "\n".join(address.removesuffix("/128" if ":" in address else "/32") for address in str(value).split())


class _Details(Field):
    def normalize(self, _value: Any, /) -> Any:
        """Drop the members' notes, since a GUI save fills in the empty ones."""


FIREWALL_ALIAS_FIELDS = Definition(
    {
        "name": AliasName(required=True),
        "type": Select(["host", "network"], required=True),
        "address": _Members(),
        "descr": Description(),
        "detail": _Details(),
    }
)


def check_members(alias: Record, where: Where) -> None:
    """Report members that the alias's type or the GUI cannot hold."""
    members = alias.get("address", "").split()
    if alias["type"] == "host" and any("/" in address for address in members):
        where.error("holds a network, which an alias of type host cannot. Use the type network.")
    check_member_count(len(members), where)


def check_member_count(count: int, where: Where) -> None:
    """Report more members than the GUI can save."""
    if count > MOST_MEMBERS:
        where.error(f"has {count:,} members, and pfSense's limit is about {MOST_MEMBERS:,}. Use networks.")
