"""Text that a pfSense version cannot store."""

from renderer.errors import Problem
from renderer.pfsense import tree
from renderer.pfsense.dialect import Dialect
from renderer.pusher.model import Transaction
from renderer.services.registry import KINDS


def unstorable_text(transaction: Transaction, dialect: Dialect) -> list[Problem]:
    """The new fields that would leave config.xml unparsable. The text is not quoted, since it may be a secret."""
    message = (
        "holds an accented letter or a symbol, which this pfSense version can store only in a description. "
        "Nothing was changed. Use plain ASCII here."
    )
    problems = []
    for kind in (kind for kind in KINDS.values() if kind.parent is None):
        old, new = (kind.records(config) for config in (transaction.before.config, transaction.after))
        for row in (new[index] for _, run in tree.differing_runs(old, new) for index in run):
            tags = {tag for tag, text in tree.leaves(row) if dialect.unstorable(tag, text)}
            problems += [
                Problem("error", message, subject=kind.entry_name(kind.key(row)), field=tag) for tag in sorted(tags)
            ]
    return problems
