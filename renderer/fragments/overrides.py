"""The user's own templates: loading them, and tracing a fault in their output back to a line."""

import re
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path

from jinja2 import TemplateNotFound, TemplateSyntaxError

from renderer.errors import Problem, Problems, Where, fatal, suggestion
from renderer.files import decode
from renderer.fragments.folder import read_folder
from renderer.fragments.reader import read_fragment
from renderer.pfsense.kinds import Entry
from renderer.services.registry import KINDS


@dataclass(frozen=True)
class Overrides:
    """The text of each template in the `templates` folder, by its name there, and where to report their faults."""

    folder: Path = Path()
    sources: dict[str, str] = field(default_factory=dict)
    problems: Problems = field(default_factory=Problems)

    @classmethod
    def read(cls, folder: Path, problems: Problems) -> "Overrides":
        if not folder.is_dir():
            raise fatal(
                "the folder of templates does not exist. Make it, or remove `templates` from the settings.", folder
            )
        files = read_folder(folder)
        sources = {name: decode(files[name], folder / name) for name in sorted(files) if name.endswith(".j2")}
        known = ["fragment.xml.j2", *(kind.template for kind in KINDS.values())]
        for name in sorted(set(sources) - set(known)):
            if not any(name in text for text in sources.values()):
                fix = suggestion(name, known) or f" Name it one of: {', '.join(known)}."
                Where(problems, str(folder / name)).warn(f"replaces no template, and no other one uses it.{fix}")
        return cls(folder, sources, problems)

    def load(self, name: str) -> tuple[str, str, None] | None:
        """A Jinja loader function."""
        return (self.sources[name], str(self.folder / name), None) if name in self.sources else None

    def failure(self, error: Exception, entry: Entry) -> Problem:
        """A template's exception, at the innermost line of the user's that it passed through."""
        ours = {str(self.folder / name) for name in self.sources}
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        file, line = next((each for each in reversed(frames) if each[0] in ours), (str(self.folder), 0))
        if isinstance(error, TemplateSyntaxError):
            return Problem("error", f"is not valid Jinja: {error.message} Correct it.", file, error.lineno)
        reason = (
            f"there is no template {error.name!r}" if isinstance(error, TemplateNotFound) else str(error).rstrip(".")
        )
        return Problem("error", f"{reason or type(error).__name__}. Correct the template.", file, line, entry.name)

    def faults(self, entry: Entry, text: str) -> list[Problem]:
        """What is wrong with a fragment that these templates wrote."""
        found = Problems()
        where = Where(found, subject=entry.name)
        written = read_fragment(entry.kind, text, where, "Correct the template.")
        if written and (written.name != entry.name or "<pfsense sources=" not in text):
            where.error("must keep the entry's name, and `sources` first on <pfsense>. Extend the built-in template.")
        placed = [self._placed(problem, entry, text) for problem in found]
        # The other warnings are about the definition, and were given when that was read.
        return [problem for problem in placed if problem.severity == "error" or problem.line]

    def _placed(self, problem: Problem, entry: Entry, text: str) -> Problem:
        """The problem at the first line of the templates that writes the element in question."""
        tags = re.findall(r"<(/?[\w.-]+)", text.split("\n")[problem.line - 1]) if problem.line else []
        tags += reversed(re.findall(r"[a-z_][\w-]*", problem.field))
        names = sorted(self.sources, key=lambda name: name != entry.kind.template)
        lines = [
            (name, number, line) for name in names for number, line in enumerate(self.sources[name].split("\n"), 1)
        ]
        hits = (
            (name, number) for tag in tags for name, number, line in lines if re.search(f"<{re.escape(tag)}[ />]", line)
        )
        name, number = next(hits, (names[0], 0))
        return replace(problem, file=str(self.folder / name), line=number)
