"""The user's own templates: their names, loading them, and tracing a fault back to a line."""

import re
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from jinja2 import TemplateNotFound, TemplateSyntaxError

from renderer.errors import Problem, Problems, Where, fatal, suggestion
from renderer.files import decode, templates_folder
from renderer.fragments.folder import read_folder
from renderer.pfsense.kinds import Kind

ROOT = "fragment.xml.j2"
ENTRIES = "entries/"
# The names that the kinds' templates had in the first release, with their present ones.
OLD_NAMES = {
    "backend.xml.j2": "haproxy/backends.xml.j2",
    "frontend.xml.j2": "haproxy/frontends.xml.j2",
    "unbound-host.xml.j2": "unbound/hosts.xml.j2",
    "unbound-alias.xml.j2": "unbound/aliases.xml.j2",
    "dnsmasq-host.xml.j2": "dnsmasq/hosts.xml.j2",
    "dnsmasq-alias.xml.j2": "dnsmasq/aliases.xml.j2",
    "frr-neighbor.xml.j2": "frr/neighbors.xml.j2",
    "openbgpd-neighbor.xml.j2": "openbgpd/neighbors.xml.j2",
    "firewall-alias.xml.j2": "filter/aliases.xml.j2",
}


def template_of(kind: Kind) -> str:
    """The name of the built-in template that writes a kind's fragments."""
    return f"{kind.folder}.xml.j2"


@dataclass(frozen=True)
class Overrides:
    """The text of each template in the `templates` folder, by its name there."""

    folder: Path = Path()
    sources: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path, problems: Problems) -> "Overrides":
        """Read the folder, and report the files that would have no effect."""
        if not folder.is_dir():
            raise fatal(
                "the folder of templates does not exist. Make it, or remove `templates` from the settings.", folder
            )
        files = read_folder(folder)
        sources = {name: decode(files[name], folder / name) for name in sorted(files) if name.endswith(".j2")}
        for old, new in OLD_NAMES.items():
            if old in sources and new in sources:
                raise fatal(f"is the old name of {new}, which is there too. Merge them into {new}.", folder / old)
        builtin = templates_folder()
        known = sorted(path.relative_to(builtin).as_posix() for path in builtin.rglob("*.xml.j2"))
        for name in sorted(sources.keys() - {*known, *OLD_NAMES}):
            if not any(name in text for other, text in sources.items() if other != name):
                fix = suggestion(name, [*known, *OLD_NAMES]) or f" Name it one of: {', '.join(known)}."
                Where(problems, str(folder / name)).warn(f"replaces no template, and no other one uses it.{fix}")
        return cls(folder, sources)

    def load(self, name: str) -> tuple[str, str, None] | None:
        """A template's text and file, as Jinja's loaders give them."""
        return (self.sources[name], str(self.folder / name), None) if name in self.sources else None

    def name_for(self, kind: Kind) -> str:
        """The name of the template that writes a kind's fragments: the old one, if the user's file has that."""
        name = template_of(kind)
        return next((old for old in self.sources if OLD_NAMES.get(old) == name), name)

    def failure(self, error: Exception, subject: str) -> Problem:
        """A template's exception, at the innermost line of the user's that it passed through."""
        ours = {str(self.folder / name) for name in self.sources}
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        file, line = next((frame for frame in reversed(frames) if frame[0] in ours), (str(self.folder), 0))
        if isinstance(error, TemplateSyntaxError):
            return Problem("error", f"is not valid Jinja: {error.message} Correct it.", file, error.lineno)
        reason = (
            f"there is no template {error.name!r}" if isinstance(error, TemplateNotFound) else str(error).rstrip(".")
        )
        return Problem("error", f"{reason or type(error).__name__}. Correct the template.", file, line, subject)

    def placed(self, problem: Problem, template: str, output: str = "", hints: Iterable[str] = ()) -> Problem:
        """A problem in a template's output, at the first line of the user's that writes the element in question.

        That is a line with its tag, or with a block that is named after it. Failing that, it is one that holds a hint.
        """
        on_line = re.findall(r"<(/?[\w.-]+)", output.split("\n")[problem.line - 1]) if output and problem.line else []
        suspects = [*on_line, *reversed(re.findall(r"[a-z_][\w-]*", problem.field))]
        names = sorted(self.sources, key=lambda name: name != template)
        lines = [
            (name, number, line) for name in names for number, line in enumerate(self.sources[name].split("\n"), 1)
        ]
        patterns = [rf"<{tag}[ />]|\bblock (server_)?{tag}\b" for tag in map(re.escape, suspects)]
        patterns += map(re.escape, hints)
        hits = ((name, number) for pattern in patterns for name, number, line in lines if re.search(pattern, line))
        name, number = next(hits, (names[0], 0))
        return replace(problem, file=str(self.folder / name), line=number, part="")
