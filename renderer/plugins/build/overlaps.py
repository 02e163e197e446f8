"""Forwards that want the same traffic. pf would give it all to the first, without a word."""

from collections import defaultdict
from collections.abc import Iterable

from renderer.cluster.kinds.config_map import ConfigMap
from renderer.pfsense import tree
from renderer.plugins.model.context import EntryClaim
from renderer.services.filter.rules.fields import port_range, port_text


def check_overlaps(forwards: Iterable[EntryClaim]) -> None:
    """Report each forward that loses a port to another. They are given with the winner of a conflict first."""
    taken: dict[tuple[str, ...], list[tuple[EntryClaim, range]]] = defaultdict(list)
    for claim in (claim for claim in forwards if "disabled" not in claim.entry.record):
        record = claim.entry.record
        address = tree.text(record, "destination", "address") or tree.text(record, "destination", "network")
        ports = port_range(tree.text(record, "destination", "port")) or range(0)
        for protocol in record["protocol"].split("/"):
            earlier = taken[record["interface"], record["ipprotocol"], protocol, address]
            for winner, its_ports in earlier:
                if ports.start < its_ports.stop and its_ports.start < ports.stop and _share_clients(winner, claim):
                    claim.where.error(
                        f"port forward {winner.entry.key!r} of {winner.origin.subject} already takes {protocol} port "
                        f"{port_text(its_ports)} there. Use another address or port."
                    )
            earlier.append((claim, ports))


def _share_clients(winner: EntryClaim, loser: EntryClaim) -> bool:
    """Whether one hides the other. A declared forward for some clients may be followed by one for the rest."""
    first, second = winner.entry.record["source"], loser.entry.record["source"]
    if winner.where == loser.where and first != second:
        return False  # two sources of one `allowFrom`
    return "any" in first or first == second or ("any" in second and not isinstance(winner.origin, ConfigMap))
