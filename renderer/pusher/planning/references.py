"""References between entries, and from entries to the rest of the firewall.

The whole config is searched as it would be after the plan, hand-made entries included, since removing one of ours can
break one of theirs. Only faults that the plan causes, or that lie in an entry which it writes, stop it.
"""

from collections.abc import Callable, Iterable

from renderer.errors import Problems, Where
from renderer.fragments.reader import Fragments
from renderer.pfsense.changes import Change
from renderer.pfsense.findings import Fault
from renderer.services.bgp import references as bgp
from renderer.services.dns import references as dns
from renderer.services.filter import references as firewall_aliases
from renderer.services.haproxy import references as haproxy
from renderer.shapes import Record

_SEARCHES: tuple[Callable[[Record, Fragments], Iterable[Fault]], ...] = (
    haproxy.faults,
    dns.faults,
    bgp.faults,
    firewall_aliases.faults,
)


def check_references(
    before: Record, after: Record, wanted: Fragments, changes: list[Change], problems: Problems
) -> None:
    """Report the broken references."""
    written = {change.name for change in changes if change.action in ("add", "change")}
    dns.refuse_lost_aliases(before, after, changes, problems)
    firewall_aliases.refuse_emptying(after, changes, problems)
    firewall_aliases.warn_of_stale_copies(after, changes, problems)
    for search in _SEARCHES:
        faults = list(search(after, wanted))
        old = set(search(before, wanted)) if faults else set()
        for fault in faults:
            name = fault.kind.entry_name(fault.key)
            where = Where(problems, subject=name, field=fault.field)
            if name in written or (fault not in old and name in wanted.entries):
                where.error(f"{fault.problem} {fault.fix}")
            elif fault not in old:
                where.error(
                    f"this entry is not ours, and after this plan {fault.problem} Change it on the firewall first."
                )
            elif name in wanted.entries:
                where.warn(f"{fault.problem} {fault.fix}")
