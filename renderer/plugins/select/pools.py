"""The networks that a BGP peering accepts: fixed ones, and those of MetalLB's or Cilium's pools."""

import re
from collections.abc import Iterable, Iterator
from ipaddress import ip_address, ip_network, summarize_address_range
from typing import NamedTuple

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.address_pools import AddressPool, CiliumLoadBalancerIPPool, IPAddressPool
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.errors import Where, quoted, suggestion
from renderer.plugins.model.context import RenderContext
from renderer.plugins.select.advice import NEEDS_SNAPSHOT
from renderer.services.bgp.prefix_lists import Network
from renderer.shapes import ListOf, Parsed

_POOL_KINDS: dict[str, type[AddressPool]] = {"metallb": IPAddressPool, "cilium": CiliumLoadBalancerIPPool}


class Pools(NamedTuple):
    """All pools of a kind, or the one with a name."""

    kind: type[AddressPool]
    name: str = ""


def _networks(text: str, *, strict: bool) -> list[Network]:
    """The networks that make up a network, an address or `first-last`."""
    first, is_range, last = (part.strip() for part in text.partition("-"))
    found: list[Network]
    try:
        if is_range:
            found = list(summarize_address_range(ip_address(first), ip_address(last)))
        else:
            found = [ip_network(first, strict=False)]
    except (ValueError, TypeError):
        found = []
    if not found or "%" in text:
        raise ValueError(f"{quoted(text)} is not a network, nor a range from a lower to a higher address.")
    if strict and ip_address(first.partition("/")[0]) != found[0].network_address:
        raise ValueError(f"{quoted(text)} is not the start of its network, which is {found[0]}.")
    return found


def _accepted(text: str) -> Pools | list[Network]:
    project, _, name = text.partition("/")
    if project in _POOL_KINDS:
        return Pools(_POOL_KINDS[project], name)
    try:
        return _networks(text, strict=True)
    except ValueError as error:
        fix = suggestion(project, _POOL_KINDS) or " Use a network, first-last, metallb or cilium."
        raise ValueError(f"{error}{fix}") from None


def accept_option(doc: str, *, required: bool = False) -> ListOf:
    """The shape of `accept`."""
    return ListOf(Parsed(_accepted), commas=True, required=required, doc=doc)


def pool_kinds_named(cluster: Cluster) -> list[type[KubeObject]]:
    """The kinds of pool that a `bgp-peering` may follow, judged by the ConfigMaps' text alone."""
    texts = [text for found in cluster.all(ConfigMap) if "bgp-peering" in (text := found.text("data"))]
    return [kind for word, kind in _POOL_KINDS.items() if any(re.search(rf"\b{word}\b", text) for text in texts)]


def accepted_networks(
    accept: Iterable[Pools | list[Network]], context: RenderContext, where: Where
) -> dict[Network, tuple[str, ...]]:
    """Each network, with the pool that it came from, if any."""
    networks: dict[Network, tuple[str, ...]] = {}
    for item in accept:
        if not isinstance(item, Pools):
            networks = dict.fromkeys(item, ()) | networks
            continue
        for pool in _pools(item, context, where):
            networks |= dict.fromkeys(_pool_networks(pool, context.where(pool)), (pool.subject,))
    return networks


def _pools(choice: Pools, context: RenderContext, where: Where) -> Iterator[AddressPool]:
    kind, cluster = choice.kind, context.cluster
    resource = f"{kind.PLURAL}.{kind.groups()[0]}"
    found = [pool for pool in cluster.all(kind) if choice.name in ("", pool.name)]
    if kind in cluster.forbidden:
        where.error(f"this user may not list {resource}. Allow that, as the rbac.yaml of `pfgitops init` does.")
    elif kind in cluster.unserved:
        where.error(f"the cluster does not serve {resource}. Install the CRDs, or name the networks.")
    elif not found:
        fix = suggestion(choice.name, [pool.name for pool in cluster.all(kind)]) or f" {NEEDS_SNAPSHOT}"
        where.warn(f"the input has no {f'{kind.__name__} {choice.name}'.strip()}, so that accepts nothing.{fix}")
    for pool in found:
        if pool.is_tenant:  # or a tenant could choose what the firewall routes to the cluster
            context.where(pool).warn("its routes are not accepted, since the policy does not trust its namespace.")
        else:
            yield pool


def _pool_networks(pool: AddressPool, where: Where) -> Iterator[Network]:
    for block in pool.blocks:
        try:
            yield from _networks(block, strict=False)
        except ValueError as error:
            where.error(f"{error} Correct the pool.")
