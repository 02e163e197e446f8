"""The Jinja environment: where templates are found, and the filters that they can use."""

import re
from collections.abc import Callable, Container, MutableMapping
from functools import cache, lru_cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, FunctionLoader, PrefixLoader, StrictUndefined, Template
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from renderer.errors import Problems, Where
from renderer.files import templates_folder
from renderer.fragments.overrides import ENTRIES, OLD_NAMES, ROOT, Overrides
from renderer.pfsense.dialect import PORTABLE
from renderer.pfsense.fields import Base64, Base64Text, Reference, decoded
from renderer.shapes import Record

_leaf = lru_cache(maxsize=1024)(PORTABLE.leaf)  # most fields recur in every entry of a kind


class _Sandbox(ImmutableSandboxedEnvironment):
    def join_path(self, template: str, parent: str) -> str:
        """The name of a template that another one uses. A template's own name means the built-in one."""
        return f"builtin/{template}" if template == parent else template

    def make_globals(self, d: MutableMapping[str, Any] | None) -> dict[str, Any]:
        """A template's globals, as a dict: Jinja copies them for each rendering, which is slow for its ChainMap."""
        return {**self.globals, **(d or {})}


class _BuiltinLoader(FileSystemLoader):
    """Loads the built-in templates, by their present names and their old ones."""

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        source, file, is_current = super().get_source(environment, OLD_NAMES.get(template, template))
        return source if template == ROOT or template.startswith(ENTRIES) else _indented(source), file, is_current


def _indented(source: str) -> str:
    """A kind's template with the tabs of config.xml, however its lines are indented. `elements` is told its depth."""
    depth, lines = 1, []
    for line in map(str.strip, source.split("\n")):
        if line.startswith("</"):
            depth -= 1
        if line.startswith("<"):
            lines.append("\t" * depth + line)
        else:
            lines.append(re.sub(r"\| elements(?:\((.*)\))?", rf"| elements({depth}, \1)", line))
        if re.fullmatch(r"<[\w-]+>", line):
            depth += 1
    return "\n".join(lines)


def make_environment(overrides: Overrides) -> Environment:
    """An environment in which the user's templates come before the built-in ones."""
    builtin = _BuiltinLoader(templates_folder())
    environment = _Sandbox(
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


@cache
def builtin_environment() -> Environment:
    """The environment of the built-in templates alone."""
    return make_environment(Overrides())


@cache
def builtin_template(name: str) -> Template:
    """A built-in template, with none of the user's around it."""
    return builtin_environment().get_template(name)


def elements(record: Record, depth: int = 0, omit: Container[str] = ()) -> Markup:
    """The template filter: a record's fields as pfSense writes them, indented by `depth` tabs."""
    lines: list[str] = []
    for tag, value in record.items():
        if tag not in omit:
            _add_lines(lines, tag, value, "\t" * depth)
    return Markup("\n".join(lines))  # noqa: S704 - _add_lines escapes every value


def _add_lines(lines: list[str], tag: str, value: Any, indent: str) -> None:
    if type(value) is str:
        lines.append(indent + _leaf(tag, value))
    elif isinstance(value, list):
        for item in value:
            _add_lines(lines, tag, item, indent)
    elif isinstance(value, dict):
        lines.append(f"{indent}<{tag}>")
        for key, child in value.items():
            _add_lines(lines, key, child, indent + "\t")
        lines.append(f"{indent}</{tag}>")
    elif isinstance(value, Reference):
        name = PORTABLE.escape(value.name).replace("\t", "&#9;")  # XML turns a tab in an attribute into a space
        lines.append(f'{indent}<{tag} {value.kind}="{name}"></{tag}>')
    else:
        lines.append(indent + PORTABLE.leaf(tag, str(value)))
        if isinstance(value, Base64Text):
            text = (decoded(value) or "").rstrip().replace("--", "-&#45;")  # a comment cannot hold two hyphens
            lines.append(f"{indent}<!-- {tag}, decoded:")
            lines += (f"{indent}\t{line}".rstrip() for line in text.splitlines())
            lines.append(f"{indent}-->")
