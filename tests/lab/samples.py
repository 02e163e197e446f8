"""A small firewall and a bare client, for the lab's own tests."""

import base64
import json
import ssl
import urllib.error
import urllib.request
import xml.etree.ElementTree as ET
import xmlrpc.client
from pathlib import Path
from typing import Any

from tests.lab.firewall import Firewall, php_value
from tests.lab.tree import Tree

WAN = "203.0.113.1"
CONFIG = f"""<?xml version="1.0"?>
<pfsense>
  <system><hostname>fw</hostname></system>
  <interfaces><wan><enable></enable><ipaddr>{WAN}</ipaddr></wan></interfaces>
  <virtualip><vip><mode>carp</mode><uniqid>abc</uniqid><subnet>203.0.113.2</subnet></vip></virtualip>
  <installedpackages><haproxy><enable></enable></haproxy></installedpackages>
  <revision><time>1700000000</time></revision>
</pfsense>
"""
VECTORS = json.loads((Path(__file__).parent / "data/pf-vectors.json").read_text())
_LISTS = {"rule", "alias", "vip", "gateway_item", "ifgroupentry"}
RELOAD = "if (function_exists('parse_config')) $config = parse_config(true); else config_read_file(false, false);"


def post(firewall: Firewall, code: str, user: str = "admin") -> tuple[int, bytes]:
    """Call `exec_php`, and return the HTTP status and body."""
    login = base64.b64encode(f"{user}:{firewall.password}".encode()).decode()
    body = xmlrpc.client.dumps((f"global $config, $g; {code}",), "pfsense.exec_php").encode()
    request = urllib.request.Request(f"{firewall.url}/xmlrpc.php", body, {"Authorization": f"Basic {login}"})
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=firewall.ca_file))
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({}), secure).open(request, timeout=30) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def call(firewall: Firewall, code: str, user: str = "admin") -> Any:
    """Call `exec_php`, and return its value."""
    return xmlrpc.client.loads(post(firewall, code, user)[1].decode())[0][0]


def assign(path: str, value: object) -> str:
    """Return PHP that sets part of the in-memory configuration."""
    return f"config_set_path('{path}', {php_value(value)});"


def items(*rows: Tree) -> Tree:
    """Wrap rows as the HAProxy package does."""
    return {"item": list(rows)}


def vector_config(xml: str = "") -> Tree:
    """Return the base configuration of the pf vectors with these sections merged in, without running PHP."""
    config: Tree = {}
    for document in (VECTORS["base_xml"], f"<pfsense>{xml}</pfsense>"):
        _merge(ET.fromstring(document), config)
    return config


def _merge(element: ET.Element, into: Tree) -> Tree:
    for child in element:
        if child.tag in _LISTS:
            into.setdefault(child.tag, []).append(_merge(child, {}))
        else:
            into[child.tag] = _merge(child, into.get(child.tag) or {}) if len(child) else child.text or ""
    return into
