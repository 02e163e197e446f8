"""What the review says of the changes to rules taken together."""

from renderer.pfsense.changes import Change
from renderer.pfsense.findings import EntryLookup, Overview, Statement, Summary
from renderer.services.filter.rules.describe import traffic
from renderer.services.filter.rules.renames import renamed_rules
from renderer.services.filter.rules.risks import lifted_blocks


def overview(changes: list[Change], _lookup: EntryLookup, /) -> Overview:
    """The blocks that are lifted, and the rules that only change their names."""
    return Overview(lifted_blocks(changes), summaries=[_renamed(old, new) for old, new in renamed_rules(changes)])


def _renamed(old: Change, new: Change) -> Summary:
    words = "firewall rule {} is renamed {}, and still passes {}"
    statement = Statement("access", words, (old.key, new.key, traffic(new.after)), new.name, new.sources)
    return Summary(statement, {old.name, new.name})
