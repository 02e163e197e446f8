"""A peering, and firewalls for it."""

import re

from tests.objects import declared, node
from tests.support import EMPTY_FIREWALL

# FRR is installed, and nobody has opened its pages.
FACTORY = re.sub(r"\s*<frr>.*</frrbgp>", "", EMPTY_FIREWALL, flags=re.DOTALL)
NODES = (node("w1", "192.0.2.11"), node("w2", "192.0.2.12"))
HOST = {"type": "dns-host", "hostname": "www.example.com", "addresses": ["192.0.2.80"]}


def peering(**changes):
    usual = {"type": "bgp-peering", "name": "k8s", "asn": 64500, "peerAsn": 64512, "routerId": "192.0.2.1"}
    return usual | {"role": "all", "accept": ["198.51.100.0/24"]} | changes


def cluster(*resources):
    return *NODES, declared(HOST, *resources)


def with_sections(**sections):
    """A firewall with these sections of FRR's, each given as the content of its rows."""
    rows = {name: "".join(f"<config>{row}</config>" for row in text.split("|")) for name, text in sections.items()}
    added = "".join(f"<{name}>{text}</{name}>" for name, text in rows.items())
    return FACTORY.replace("</installedpackages>", f"{added}</installedpackages>")


def frr_of(target):
    """FRR's sections that hold anything."""
    packages = target.config()["installedpackages"]
    return {name: section["config"] for name, section in packages.items() if name.startswith("frr") and section}
