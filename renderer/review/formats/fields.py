"""The field-by-field view of one entry, as marked lines."""

from collections.abc import Iterator
from difflib import ndiff

from renderer.pfsense.changes import Change, FieldChange

_LONGEST_COMPARED = 200  # ndiff takes cubic time at worst
Line = tuple[int, str, str]  # the depth, the sign and the text


def field_lines(change: Change) -> Iterator[Line]:
    """A line for each field that differs, or several for text of several lines."""
    for field in change.fields():
        yield from _field(field)


def _field(change: FieldChange) -> Iterator[Line]:
    old, new = change.before, change.after
    sign = "+" if old is None else "-" if new is None else "~"
    if "\n" not in f"{old}{new}":
        yield 0, sign, f"{change.field}: {' -> '.join(text for text in (old, new) if text is not None)}"
        return
    yield 0, sign, f"{change.field}:"
    old_lines, new_lines = (old or "").splitlines(), (new or "").splitlines()
    if len(old_lines) + len(new_lines) > _LONGEST_COMPARED:
        marked = [f"- {line}" for line in old_lines] + [f"+ {line}" for line in new_lines]
    else:
        marked = [line for line in ndiff(old_lines, new_lines) if not line.startswith("?")]
    yield from ((1, line[0], line[2:].expandtabs(4)) for line in marked)
