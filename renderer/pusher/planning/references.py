"""References between entries, and from entries to the rest of the firewall.

The whole config is searched as it would be after the plan, hand-made entries included, since removing one of ours can
break one of theirs. Only faults that the plan causes, or that lie in an entry which it writes, stop it.
"""

from collections.abc import Mapping

from renderer.errors import Problems, Where
from renderer.pfsense.changes import Change
from renderer.pfsense.kinds import Entry
from renderer.services.registry import SERVICES
from renderer.shapes import Record


def check_references(
    before: Record, after: Record, wanted: Mapping[str, Entry], changes: list[Change], problems: Problems
) -> None:
    """Report the broken references."""
    written = {change.name for change in changes if change.action in ("add", "change")}
    for service in SERVICES.values():
        service.check_plan(before, after, changes, problems)
    for service in SERVICES.values():
        faults = list(service.references(after, wanted))
        old = set(service.references(before, wanted)) if faults else set()
        for fault in faults:
            name = fault.kind.entry_name(fault.key)
            where = Where(problems, subject=name, field=fault.field)
            if fault.severity != "error":
                if name in wanted and (fault.severity == "warning" or fault not in old):
                    where.warn(f"{fault.problem} {fault.fix}")
            elif name in written or (fault not in old and name in wanted):
                where.error(f"{fault.problem} {fault.fix}")
            elif fault not in old:
                where.error(
                    f"this entry is not ours, and after this plan {fault.problem} Change it on the firewall first."
                )
            elif name in wanted:
                where.warn(f"{fault.problem} {fault.fix}")
