"""How pfSense writes config.xml, and the rules of text that its reader and writer share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.entities import codepoint2name, name2codepoint
from typing import Any

from renderer.shapes import Record

# The name alone makes an element a list, at any depth.
LIST_TAGS = frozenset(
    """
    acls alias aliasurl allowedhostname allowedip authserver bridged build_port_path ca cacert cert checkipservice
    clone columnitem config container crl depends_on_package disk dnsserver dnsupdate domainoverrides dyndns
    earlyshellcmd element encryption-algorithm-option field fieldname gateway_group gateway_item gif gre group
    hash-algorithm-option hosts ifgroupentry igmpentry interface_array item key l7rules lagg laggroup lbaction lbpool
    lbprotocol member menu mobilegroup mobilekey monitor_type mount npt ntpserver onetoone openvpn-client openvpn-csc
    openvpn-server option package pages passthrumac phase1 phase2 pipe pool ppp pppoe priv proxyarpnet qinqentry queue
    radnsserver roll route row rrddatafile rule schedule servernat servers serversdisabled service shellcmd sshkeyfile
    staticmap subqueue switch swport tab timerange tunnel user vip virtual_server vlan vlangroup voucherdbfile vxlan
    wgpeer widget winsserver wolentry xmldatafile
    """.split()  # noqa: SIM905 - a list literal would take a hundred lines
)
_CDATA_PREFIXES = tuple(
    """
    aclname auth_pass auth_prompt auth_user certca certname city common_name descr detail email encryption_password
    hint ldap_attr ldap_authcn ldap_basedn ldap_basedomain ldap_bind ldap_extended_query ldap_filter ldap_pam_groupdn
    ldap_pass ldap_user ldapbinddn ldapbindpass login_banner organization password rangedescr state text username
    varuserspassword varusersusername
    """.split()  # noqa: SIM905 - as above
)
_MARKUP = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_XML_NAMES = {"amp": 38, "lt": 60, "gt": 62, "quot": 34, "apos": 39}
_ENTITY = re.compile(r"&(?:#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6})|(\w+));")
_MAY_NEED_ESCAPING = re.compile("[&<>\"']")  # a search is much faster than a translation
_FIRST_XML_ONLY_VERSION = (24, 5)
UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Dialect:
    """One generation's way of escaping text."""

    escapes: dict[int, str]
    entities: dict[str, int]
    cdata_prefixes: tuple[str, ...]

    def in_cdata(self, tag: str) -> bool:
        return tag.startswith(self.cdata_prefixes)

    def escape(self, text: str) -> str:
        return text if text.isascii() and not _MAY_NEED_ESCAPING.search(text) else text.translate(self.escapes)

    def unescape(self, text: str) -> str:
        """Undo `escape`, as pfSense does to every piece of text after XML parsing."""
        return _ENTITY.sub(self._character, text) if "&" in text else text

    def _character(self, entity: re.Match[str]) -> str:
        decimal, hexadecimal, name = entity.groups()
        code = self.entities.get(name, 0) if name else int(decimal) if decimal else int(hexadecimal, 16)
        return entity[0] if code > 0x10FFFF or UNSTORABLE.match(chr(code)) else chr(code)  # noqa: PLR2004 - Unicode's end

    def unstorable(self, tag: str, text: str) -> str | None:
        """The first character of this field that would leave config.xml unparsable."""
        if text.isascii() or self.in_cdata(tag):
            return None
        return next((char for char in text if not char.isascii() and ord(char) in self.escapes), None)

    def leaf(self, tag: str, text: str) -> str:
        """One element that holds text."""
        if text and self.in_cdata(tag):
            return f"<{tag}><![CDATA[{self.escape(text)}]]></{tag}>"
        return f"<{tag}>{self.escape(text)}</{tag}>"

    def lines(self, tag: str, value: Any, depth: int) -> Iterator[str]:
        """The elements for one key, a line each."""
        if tag in LIST_TAGS and isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                yield from self.element(tag, item, depth)
        else:
            yield from self.element(tag, value, depth)

    def element(self, tag: str, value: Any, depth: int) -> Iterator[str]:
        """One element, a line each for its tags and leaves."""
        indent = "\t" * depth
        if value and isinstance(value, dict | list):
            yield f"{indent}<{tag}>"
            for key, child in value.items() if isinstance(value, dict) else enumerate(value):
                yield from self.lines(str(key), child, depth + 1)
            yield f"{indent}</{tag}>"
        elif value is None and self.in_cdata(tag):
            yield f"{indent}<{tag}><![CDATA[]]></{tag}>"
        elif value is not False:
            yield indent + self.leaf(tag, "" if value is True or value in (None, [], {}) else str(value))

    def dump(self, config: Record) -> str:
        """A whole config.xml."""
        return "\n".join(['<?xml version="1.0"?>', *self.element("pfsense", config, 0), ""])


_NEWER_PREFIXES = (*_CDATA_PREFIXES, "proxypass", "proxyuser")
# Up to 2.8, a character that has an HTML name is written as that name, which only CDATA can hold.
LEGACY = Dialect(
    {code: f"&{name};" for code, name in codepoint2name.items()} | {39: "&#039;"}, name2codepoint, _CDATA_PREFIXES
)
CURRENT = Dialect(str.maketrans(_MARKUP | {"'": "&apos;"}), _XML_NAMES, _NEWER_PREFIXES)
# What every version reads alike. Fragments are written this way.
PORTABLE = Dialect(str.maketrans(_MARKUP), _XML_NAMES, _CDATA_PREFIXES)


def dialect_of(version: str) -> Dialect:
    """The dialect of a config.xml with this `<version>`."""
    numbers = tuple(int(part) for part in re.findall(r"[0-9]{1,6}", version))
    return CURRENT if numbers >= _FIRST_XML_ONLY_VERSION else LEGACY
