"""Entries into the files of the output folder."""

from collections.abc import Iterable, Mapping, Sequence

from renderer.fragments import layout
from renderer.fragments.environment import builtin_template
from renderer.fragments.overrides import template_of
from renderer.pfsense.kinds import Entry
from renderer.shapes import Record


def write_fragments(
    entries: Iterable[Entry], owner: str, texts: Mapping[str, str] | None = None, faults: Sequence[str] = ()
) -> dict[str, bytes]:
    """Every file of the output folder, by its path there. `texts` are those that the user's templates have written."""
    files = {layout.MARKER: layout.marker(owner, faults)}
    for entry in entries:
        name = entry.name
        files[f"{name}.xml"] = (texts[name] if texts and name in texts else _builtin_text(entry, owner)).encode()
    return files


def _builtin_text(entry: Entry, owner: str) -> str:
    """An entry's fragment, as the built-in template of its kind writes it."""
    return builtin_template(template_of(entry.kind)).render(entry_variables(entry), owner=owner)


def entry_variables(entry: Entry) -> Record:
    """What a kind's template is told about its entry."""
    return {"entry": entry.record, "sources": entry.sources, "notes": entry.notes}
