"""Entries into the text of their fragments, through the Jinja templates."""

from collections.abc import Iterable, Iterator
from typing import Any

from jinja2 import ChoiceLoader, FileSystemLoader, FunctionLoader, PrefixLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from renderer.errors import Problem, Problems, Where
from renderer.files import templates_folder
from renderer.fragments import layout
from renderer.fragments.overrides import Overrides
from renderer.pfsense.dialect import PORTABLE
from renderer.pfsense.fields import Base64, Base64Text, Reference, decoded
from renderer.pfsense.kinds import Entry
from renderer.shapes import Record


class _Environment(ImmutableSandboxedEnvironment):
    def join_path(self, template: str, parent: str) -> str:
        """A template that extends its own name means the built-in one."""
        return f"builtin/{template}" if template == parent else template


def _environment(overrides: Overrides) -> _Environment:
    builtin = FileSystemLoader(templates_folder())
    environment = _Environment(
        loader=ChoiceLoader([FunctionLoader(overrides.load), builtin, PrefixLoader({"builtin": builtin})]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {"elements": elements, "base64": lambda text: Base64().read(str(text), Where(Problems()))}
    del environment.filters["random"], environment.globals["lipsum"]  # the same input must give the same bytes
    return environment


def write_fragments(entries: Iterable[Entry], owner: str, overrides: Overrides | None = None) -> dict[str, bytes]:
    """Every file of the output folder, by its path there."""
    overrides = overrides or Overrides()
    environment = _environment(overrides)
    files = {layout.MARKER: layout.marker(owner)}
    faults: dict[tuple[str, int, str], Problem] = {}
    for entry in entries:
        context = {"entry": entry.record, "owner": owner, "sources": entry.sources, "notes": entry.notes}
        try:
            text = environment.get_template(entry.kind.template).render(context)
            files[f"{entry.name}.xml"] = text.encode()
            found = overrides.faults(entry, text) if overrides.sources else []
        except Exception as error:  # noqa: BLE001 - a template can raise anything
            found = [overrides.failure(error, entry)]
        for fault in found:  # once for each line, not once for each entry
            faults.setdefault((fault.file, fault.line, fault.severity), fault)
    overrides.problems.extend(faults.values())
    overrides.problems.stop_on_errors()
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
    if isinstance(value, Base64Text):
        yield f"{indent}<!-- {tag}, decoded:"
        for line in (decoded(value) or "").rstrip().splitlines():
            yield f"{indent}\t{line.replace('--', '-&#45;')}".rstrip()  # a comment cannot hold two hyphens
        yield f"{indent}-->"
