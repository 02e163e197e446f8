"""The rows of `pfgitops exposure --format json`, read with no code of the product."""

import re
from functools import cache

from tests.differential.probes import PRIVATE, Box, span, within

_FAMILIES = {"any": "0.0.0.0/0", "any IPv6": "::/0"}
_ANY_CASE = " (in any case)"


class Row:
    """Connections and requests, and where they are said to end."""

    def __init__(self, record):
        self.record, self.certain, self.service = record, record["certain"], record["service"]
        start, _, others = record["protocol"].partition(" but ")
        self.protocols = [
            name
            for name in ("tcp", "udp")
            if (start == "any" or name in start.split("/")) and name not in others.split("/")
        ]
        self.addresses, self.holes = _addresses(record["address"])
        self.from_anyone = record["sources"] == ["any"]
        self.sources = () if self.from_anyone else _networks(", ".join(record["sources"]))
        self.ports = _ports(record["ports"])
        self.box = Box([record["from"]], self.protocols, self.sources, self.addresses + self.holes, self.ports)

    def has(self, connection, *, is_for_firewall):
        """What is routed to `any` is for every host but the firewall."""
        return (
            connection.interface == self.record["from"]
            and within(connection.port, self.ports)
            and within(address := span(connection.address)[0], self.addresses)
            and not within(address, self.holes)
            and not (self.service == "routed" and is_for_firewall)
            and self._has_client(connection)
        )

    def _has_client(self, connection):
        return (
            connection.interface == self.record["from"]
            and connection.protocol in self.protocols
            and (self.from_anyone or within(span(connection.source)[0], self.sources))
        )

    def promises(self, connection):
        """Whether one of its connections must get through. On the internet, `any` is every public source."""
        is_left_out = self.from_anyone and self.record["internet"] and within(span(connection.source)[0], PRIVATE)
        return self.certain and not is_left_out

    def stands_for(self, connection):
        """Whether a neighbour on the uplink sent this straight to the private target of the row's forward."""
        return (
            self.service == "forward"
            and self.record["internet"]
            and self._has_client(connection)
            and self.forwards_to(connection.address, connection.port)
        )

    def forwards_to(self, address, port):
        hosts, _, ports = self.record["target"].partition(" port ")
        return within(span(address)[0], _addresses(hosts)[0]) and within(port, _ports(ports or "any"))

    def leads_to(self, backend):
        return self.record["target"].startswith(f"backend {backend} ") or "raw text" in self.record["target"]

    def takes(self, host, path):
        """Whether a request is one of the row's. A pattern of its own that lies within an excluded path counts."""
        record = self.record
        holes = [label for label in record["excluded_paths"] if _is_path(label, path)]
        labels = [label for label in record["path"].split(", ") if _is_path(label, path)]
        return (
            _is_host(record["host"] or "*", host)
            and not any(" (exactly)" in hole for hole in holes)  # no pattern lies within a single path
            and any(
                all(_is_path(hole, label.partition("**")[0]) and "**" in label for hole in holes) for label in labels
            )
            and not any(_is_host(label, host) for label in record["excluded_hosts"])
        )


@cache
def _networks(text):
    """Words in place of networks, as for a feed's members, give none."""
    return tuple(span(word) for word in text.split(", ") if word and " " not in word)


def _addresses(text):
    start, _, holes = text.partition(" but ")
    return _networks(_FAMILIES.get(start, start)), _networks(holes)


def _ports(text):
    pairs = (part.split("-") for part in text.replace("any", "1-65535").split(","))
    return tuple((int(pair[0]), int(pair[-1])) for pair in pairs)


@cache
def _is_host(label, host):
    if label.startswith("~"):
        return bool(re.search(label[1:], host, re.IGNORECASE))
    return label == "*" or bool(re.fullmatch(_pattern(label).replace(r"\*", "[^.]+"), host.lower()))


@cache
def _is_path(label, path):
    flags, label = re.IGNORECASE * label.endswith(_ANY_CASE), label.removesuffix(_ANY_CASE)
    below = "" if "**" in label or label.endswith(" (exactly)") else "(/.*)?"
    return bool(re.fullmatch(_pattern(label.removesuffix(" (exactly)")) + below, path, flags))


def _pattern(label):
    return re.escape(label).replace(r"\*\*", ".*")
