"""external-dns's annotations, for the DNS plugins that have `externalDns: true`."""

from collections.abc import Iterable
from typing import NamedTuple

from renderer.cluster.kinds.base import EXTERNAL_DNS_PREFIXES, KubeObject
from renderer.pfsense.addresses import parse_ip
from renderer.plugins.select.objects import Selection, tidy_name
from renderer.shapes import Boolean, Shape

EXTERNAL_DNS: dict[str, Shape] = {"externalDns": Boolean(default=False, doc="Also read external-dns's annotations.")}


class Target(NamedTuple):
    """Where a name points: to addresses, to another name as a CNAME does, or to a host override as its alias."""

    addresses: tuple[str, ...] = ()
    cname: str = ""
    alias_of: str = ""

    @classmethod
    def of(cls, targets: Iterable[str]) -> "Target":
        """Addresses and a CNAME cannot stand together, and a name has one CNAME at most."""
        tidy = list(filter(None, map(tidy_name, targets)))
        addresses = tuple(target for target in tidy if parse_ip(target))
        return cls(addresses) if addresses or not tidy else cls(cname=tidy[0])


NO_TARGET = Target()


def _text(selection: Selection, origin: KubeObject, key: str) -> str:
    if not selection.options.get("externalDns"):
        return ""
    texts = (origin.annotations.get(prefix + key, "").strip() for prefix in EXTERNAL_DNS_PREFIXES)
    return next(filter(None, texts), "")


def _is_for_another_controller(selection: Selection, origin: KubeObject) -> bool:
    return _text(selection, origin, "controller") not in ("", "dns-controller")


def _annotation(selection: Selection, origin: KubeObject, key: str) -> str:
    text = _text(selection, origin, key)
    return "" if text and _is_for_another_controller(selection, origin) else text


def opts_out(selection: Selection, origin: KubeObject) -> bool:
    """Whether an object asks external-dns to leave it alone, and has no DNS annotation of ours that says otherwise."""
    return _is_for_another_controller(selection, origin) and not any(
        key.startswith("dns.pfsense.org/") and value.strip() for key, value in origin.annotations.items()
    )


def annotated_hosts(selection: Selection, origin: KubeObject) -> list[str]:
    """The names in the `hostname` annotation, where they count."""
    if _annotation(selection, origin, "ingress-hostname-source").lower() == "defined-hosts-only":
        return []
    return list(filter(None, map(tidy_name, _annotation(selection, origin, "hostname").split(","))))


def defined_hosts(selection: Selection, origin: KubeObject, hosts: Iterable[str]) -> list[str]:
    """The object's own names, where they count."""
    if _annotation(selection, origin, "ingress-hostname-source").lower() == "annotation-only":
        return []
    return list(filter(None, map(tidy_name, hosts)))


def annotated_target(selection: Selection, *holders: KubeObject) -> Target:
    """What the `target` annotations of these objects give."""
    text = ",".join([_annotation(selection, holder, "target") for holder in holders])
    return Target.of(text.split(",")) if text else NO_TARGET
