"""Whether the facts still stand for the firewall."""

import json
from collections.abc import Iterator
from typing import Any

from renderer.errors import quoted
from renderer.facts.extract import extract_facts
from renderer.facts.model import OURS, FirewallFacts
from renderer.facts.overlay import laid_over
from renderer.fragments.reader import Fragments
from renderer.pfsense import tree
from renderer.pusher.model import Transaction
from renderer.services.registry import KINDS
from renderer.shapes import Record

_NOUNS = {kind.path: kind.noun for kind in KINDS.values()}
_NAMES = ("name", "descr", "ifname", "subnet", "tracker")


def stale_parts(facts: FirewallFacts, fragments: Fragments, transaction: Transaction) -> list[str]:
    """In words, where the facts with the fragments laid over them differ from the firewall after its plan."""
    if extract_facts(transaction.before.config, fragments.owner) == facts:
        return []
    expected, actual = (
        extract_facts(config, fragments.owner).config for config in (laid_over(facts, fragments), transaction.after)
    )
    return list(dict.fromkeys(_differences(expected, actual, ())))


def _differences(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, dict) or isinstance(new, dict):
        for tag in sorted({*(old or ()), *(new or ())}):
            yield from _differences(tree.get(old, tag), tree.get(new, tag), (*path, tag))
    elif "separator" in path:
        yield f"the separators of the {_NOUNS[path[0], 'rule']}s"
    elif isinstance(old, list) or isinstance(new, list):
        yield from _row_differences(old or [], new or [], _NOUNS.get(path, "/".join(path)))
    else:
        yield "/".join(path)


def _row_differences(old: list[Record], new: list[Record], noun: str) -> Iterator[str]:
    was, now = ({json.dumps(row, sort_keys=True): row for row in rows if OURS not in row} for rows in (old, new))
    differing = [row for text, row in (now | was).items() if (text in was) != (text in now)]
    for row in differing:
        name = next(filter(None, map(row.get, _NAMES)), None)
        yield f"{noun} {quoted(name)}" if name else f"an unnamed {noun}"
    if not differing and [row.get(OURS, row) for row in old] != [row.get(OURS, row) for row in new]:
        yield f"the order of the {noun}s"
