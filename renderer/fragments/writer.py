"""Entries into the text of their fragments, through the Jinja templates."""

from collections.abc import Iterable, Iterator
from typing import Any

from jinja2 import ChoiceLoader, FileSystemLoader, PrefixLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from renderer.files import templates_folder
from renderer.fragments import layout
from renderer.pfsense.dialect import PORTABLE
from renderer.pfsense.fields import Encoded, Reference, decoded
from renderer.pfsense.kinds import Entry
from renderer.shapes import Record


def write_fragments(entries: Iterable[Entry], owner: str) -> dict[str, bytes]:
    """Every file of the output folder, by its path there."""
    builtin = FileSystemLoader(templates_folder())
    environment = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([builtin, PrefixLoader({"builtin": builtin})]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters["elements"] = elements
    files = {layout.MARKER: layout.marker(owner)}
    for entry in entries:
        context = {"entry": entry.record, "owner": owner, "sources": entry.sources, "notes": entry.notes}
        files[f"{entry.name}.xml"] = environment.get_template(entry.kind.template).render(context).encode()
    return files


def elements(record: Record, depth: int, omit: Iterable[str] = ()) -> Markup:
    """The template filter: a record's fields as pfSense writes them, indented by `depth` tabs."""
    lines = (line for tag, value in record.items() if tag not in omit for line in _lines(tag, value, depth))
    return Markup("\n".join(lines))  # noqa: S704 - _lines escapes every value


def _lines(tag: str, value: Any, depth: int) -> Iterator[str]:
    indent = "\t" * depth
    if isinstance(value, Reference):
        name = PORTABLE.escape(value.name).replace("\t", "&#9;")  # XML turns a tab in an attribute into a space
        yield f'{indent}<{tag} {value.kind}="{name}"></{tag}>'
    elif isinstance(value, list):
        for item in value:
            yield from _lines(tag, item, depth)
    elif isinstance(value, dict):
        yield f"{indent}<{tag}>"
        for key, child in value.items():
            yield from _lines(key, child, depth + 1)
        yield f"{indent}</{tag}>"
    else:
        yield indent + PORTABLE.leaf(tag, str(value))
    if isinstance(value, Encoded):
        yield f"{indent}<!-- {tag}, decoded:"
        for line in (decoded(value) or "").rstrip().splitlines():
            yield f"{indent}\t{line.replace('--', '-&#45;')}".rstrip()  # a comment cannot hold two hyphens
        yield f"{indent}-->"
