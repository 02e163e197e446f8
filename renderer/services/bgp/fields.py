"""The fields of BGP neighbours, in the FRR and OpenBGPD packages."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from renderer.errors import Where, quoted
from renderer.pfsense import tree
from renderer.pfsense.addresses import is_ip, parse_ip
from renderer.pfsense.fields import Description, Field, Flag, Number, Secret, Select, Word
from renderer.pfsense.records import Definition, Rows, same_shape
from renderer.shapes import Integer, Parsed, Record, Shape

_HIGHEST_AS = 2**32 - 1


def _router_id(text: str) -> str:
    if not is_ip(text) or ":" in text or text == "0.0.0.0":  # noqa: S104 - nothing is bound
        raise ValueError(f"{quoted(text)} is not a router ID. Use one of the firewall's IPv4 addresses.")
    return text


AS_NUMBER = Integer(1, _HIGHEST_AS)
ROUTER_ID = Parsed(_router_id, doc="The firewall's router ID. By default FRR picks one of its IPv4 addresses.")
# In a neighbour's `peergroup`, the word none means no group.
GROUP_NAME = Field(
    pattern="(?!none$)[A-Za-z](?:[A-Za-z0-9_-]{0,46}[A-Za-z0-9])?",
    expected="up to 48 letters, digits, '-' and '_' that start with a letter, other than 'none'",
    required=True,
)


class _Peer(Field):
    def read(self, value: Any, where: Where) -> Any:
        text = super().read(value, where)
        return text if text is None or is_ip(text) else where.error(f"{quoted(text)} is not an IP address. Use one.")

    def normalize(self, value: Any) -> Any:
        return str(parse_ip(str(value)) or value)


class _Switch(Select):
    """A drop-down with `yes`, `no`, `enabled` or `disabled` among its choices, which may be typed as a flag."""

    def read(self, value: Any, where: Where) -> Any:
        spellings = {"true": ("yes", "enabled"), "false": ("no", "disabled")}
        word = {"yes": "true", "on": "true", "no": "false", "off": "false"}.get(str(value).lower(), str(value).lower())
        return super().read(next((choice for choice in spellings.get(word, ()) if choice in self.values), value), where)


class _ShortDescription(Description):
    """A description that is only the owner's mark.

    OpenBGPD refuses a description of more than 31 bytes.
    """

    def marked(self, _text: str, owner: str, /) -> str:
        return super().marked("", owner[:8])


class _Parameter(Definition):
    """One of OpenBGPD's rows, whose value is a secret if it is a TCP MD5 key."""

    def shape_of(self, name: str, record: Record, /) -> Shape | None:
        is_key = name == "parmvalue" and "md5sig" in str(record.get("parameters"))
        return Secret() if is_key else super().shape_of(name, record)


def peer_key(field: str) -> Callable[[Record], str]:
    """The key of a neighbour: its address, in the usual spelling."""
    return lambda record: str(parse_ip(tree.text(record, field)) or tree.text(record, field))


def _drop_down(unset: str, *values: str) -> Select:
    return _Switch([unset, *values], usual=unset)


# The fields that name a route map or a list, each with the section that defines those.
FRR_LISTS = {
    **dict.fromkeys(("routemap_in", "routemap_out", "unsuppressmap", "defaultoriginateroutemap"), "frrglobalroutemaps"),
    **dict.fromkeys(("prefixfilter_in", "prefixfilter_out"), "frrglobalprefixes"),
    **dict.fromkeys(("distribute_in", "distribute_out"), "frrglobalacls"),
    **dict.fromkeys(("aspathfilter_in", "aspathfilter_out"), "frrbgpaspaths"),
}
FRR_NEIGHBOR_FIELDS = Definition(
    {
        "peer": _Peer(required=True),
        "descr": Description(max_bytes=80),
        "peergroup": Word(usual="none"),
        "asnum": Field(pattern="[1-9][0-9]{0,9}|internal|external", expected="an AS number, internal or external"),
        "password": Secret(needed=lambda neighbor: neighbor.get("password_type", "none") != "none"),
        "password_type": _drop_down("none", "frr", "both", "both-bidir", "setkey", "setkey-bidir"),
        "updatesource": Word(usual="default"),
        "updatesource_type": Select(["ipv4", "ipv6"], usual="ipv4"),
        "bfd_peer": Word(usual="default"),
        # Written out because absence is not the same as `disabled`, which the GUI would save.
        "sendcommunity": _Switch(["disabled", "enabled", "standard", "extended", "both"], default="disabled"),
        "nexthopself": _drop_down("disabled", "enabled", "force"),
        "defaultoriginate": _drop_down("no", "ipv4", "ipv6", "yes"),
        "grmode": _drop_down("default", "restart", "helper", "disable"),
        "allowasin": _drop_down("disabled", "enabled", "origin", *map(str, range(1, 11))),
        "capability_orf": _drop_down("disabled", "send", "receive", "both"),
        **dict.fromkeys(FRR_LISTS, Word(usual="none")),
        **same_shape(
            Number(),
            """timers_keepalive timers_holdtime timers_connect weight advertisementinterval ebgpmultihop ttlsecurityhops
            localas_num maximumprefix_num maximumprefix_threshold maximumprefix_restart maximumprefixout_num
            shutdownautortt shutdownautokeepalive""",
        ),
        "shutdownmessage": Field(),
        **same_shape(
            Flag(on="on", any_text=True),
            """bfdenable bfd_check_control_plane_failure shutdown bothaf passive softreconfigurationinbound
            addpathtxallpaths addpathtxbestpathperas asoverride attributeunchanged attributeunchanged_aspath
            attributeunchanged_med attributeunchanged_nexthop capability capability_nexthop dontcapabilitynegotiate
            overridecapability disableconnectedcheck enforcemultihop localas_noprepend localas_replaceas
            maximumprefix_warnonly removeprivateas removeprivateas_all removeprivateas_replace routeclient_reflector
            routeclient_server solo""",
        ),
    }
)
FRR_GROUP_FIELDS = replace(FRR_NEIGHBOR_FIELDS, fields={**FRR_NEIGHBOR_FIELDS.fields, "peer": GROUP_NAME})
_STATEMENT = Field(pattern="[^{}#\"'\\\\]+", expected="text without braces, quotes, backslash or '#'")
OPENBGPD_NEIGHBOR_FIELDS = Definition(
    {
        "descr": _ShortDescription(),
        "neighbor": _Peer(required=True),
        **same_shape(Secret(), "md5sigkey md5sigpass"),
        "groupname": _STATEMENT,
        "row": Rows(_Parameter(same_shape(_STATEMENT, "parameters parmvalue")), wrapped=False),
    }
)


def check_frr_neighbor(neighbor: Record, where: Where) -> None:
    """Report what the FRR package would silently ignore."""
    if "password" in neighbor and neighbor.get("password_type", "none") == "none":
        where.at("password").warn("has no effect without a password_type. Add `password_type: both`, or another type.")
    if neighbor.get("asnum", "").isdecimal() and int(neighbor["asnum"]) > _HIGHEST_AS:
        where.at("asnum").error(f"{neighbor['asnum']} is too large, so it would never peer. Use up to {_HIGHEST_AS}.")
    if "asnum" not in neighbor and neighbor.get("peergroup", "none") == "none":
        where.error("has neither asnum nor peergroup, so it would never peer. Add one.")
