"""The declared order of a block, as fragments hold it.

No fragment has an index. Its note `after` names the previous entry of its block, and the first entry's note `under`
names the separator that the block stands under, if any.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from renderer.errors import Where, first_few
from renderer.pfsense.kinds import Entry, Kind

AFTER, UNDER = "after", "under"
# By the name of a kind's folder: one separator's text for all its tabs, or one for each tab.
SeparatorSettings = Mapping[str, str | Mapping[str, str]]


@dataclass(frozen=True)
class Block:
    """The keys that an owner wants on one tab, from the top."""

    keys: Sequence[str]
    under: str = ""


def setting_name(kind: Kind) -> str:
    """The key of the settings that places a kind's blocks."""
    return kind.folder.rpartition("/")[2]


def chained(entries: Iterable[Entry], separators: SeparatorSettings | None = None) -> list[Entry]:
    """The entries, with notes that keep those of each block in the order given."""
    result, previous = [], dict[tuple[Kind, str], str]()
    for entry in entries:
        kind, notes = entry.kind, {}
        if kind.block:
            tab = kind.block.tab(entry.record)
            setting = (separators or {}).get(setting_name(kind), "")
            if (kind, tab) in previous:
                notes[AFTER] = previous[kind, tab]
            elif under := (setting if isinstance(setting, str) else setting.get(tab)):
                notes[UNDER] = under
            previous[kind, tab] = entry.key
        result.append(replace(entry, notes={**entry.notes, **notes}) if notes else entry)
    return result


def declared_blocks(kind: Kind, entries: Iterable[Entry], where: Where) -> dict[str, Block]:
    """The blocks of one kind's entries, by tab. One whose notes are no single chain is reported and left out."""
    by_tab = defaultdict(list)
    for entry in entries:
        by_tab[kind.block.tab(entry.record) if kind.block else ""].append(entry)
    blocks = {}
    for tab, members in by_tab.items():
        following = defaultdict(list)
        for entry in members:
            following[entry.notes.get(AFTER, "")].append(entry)
        chain, last = list[Entry](), ""
        while len(candidates := following.pop(last, [])) == 1:
            chain += candidates
            last = " ".join(candidates[0].key.split())  # as a note is read
        if len(chain) == len(members):
            blocks[tab] = Block([entry.key for entry in chain], chain[0].notes.get(UNDER, ""))
            continue
        if candidates:
            fault = f"{first_few([entry.key for entry in candidates])} each come {f'after {last}' if last else 'first'}"
        else:
            keys = {entry.key for entry in members}
            lost = min((after for after in following if after not in keys), default=min(following))
            state = "leads round in a circle" if lost in keys else "is not among them"
            fault = f"{following[lost][0].key} comes after {lost}, which {state}"
        replace(where, subject=kind.folder).error(
            f"the order of the fragments{on_tab(tab)} is broken: {fault}. A merge or an edit by hand can cause that. "
            "Run `pfgitops render`, and commit the result."
        )
    return blocks


def on_tab(tab: str) -> str:
    """The words that name a tab in a message; none for a list that is a single tab."""
    return f" on {tab}" if tab else ""


def staying(current: Sequence[str], wanted: Sequence[str], expendable: Iterable[str] = ()) -> set[str]:
    """The most keys that are in the same order in both. The others must move. `expendable` ones count for least."""
    ranks = {key: rank for rank, key in enumerate(wanted)}
    keys = [key for key in current if key in ranks]
    if keys == sorted(keys, key=ranks.__getitem__):
        return set(keys)
    weights = dict.fromkeys(keys, len(keys)) | dict.fromkeys(expendable, 1)
    best: dict[str, tuple[int, str]] = {}  # for the best run that ends in a key: its weight, and the key before
    for key in keys:
        weight, previous = max(((best[k][0], k) for k in best if ranks[k] < ranks[key]), default=(0, ""))
        best[key] = weight + weights[key], previous
    found, key = set(), max(best, key=lambda key: best[key][0])
    while key:
        found.add(key)
        key = best[key][1]
    return found
