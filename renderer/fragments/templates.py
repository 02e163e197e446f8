"""Running the templates. Those in `entries/` compose an entry's fields; a kind's template writes its fragment.

What the user's templates write is validated. The built-in ones are trusted, since the golden files test them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ErrorString

from renderer.errors import Problem, Problems, Where
from renderer.fragments.composed import parse_fields
from renderer.fragments.environment import builtin_environment, builtin_template, make_environment
from renderer.fragments.overrides import ENTRIES, OLD_NAMES, ROOT, Overrides
from renderer.fragments.reader import read_fragment
from renderer.fragments.writer import builtin_text, entry_variables
from renderer.pfsense.kinds import Entry
from renderer.pfsense.records import Definition
from renderer.shapes import Record

_FIX = "Correct the template."
_CONFLICTING_TAGS = ("extaddr_port", "a_extaddr", "listeners", "name", "type")


class Templates:
    """The templates of one rendering, with the faults found in the user's and the fragments that those wrote."""

    def __init__(self, owner: str, overrides: Overrides | None = None, variables: Record | None = None) -> None:
        self.texts: dict[str, str] = {}
        self._owner, self._overrides = owner, overrides or Overrides()
        self._shared = {"owner": owner, "vars": variables or {}}
        self._environment = make_environment(self._overrides) if self.are_custom else builtin_environment()
        self._faults: dict[tuple[str, int, str], Problem] = {}

    @property
    def are_custom(self) -> bool:
        """Whether the user has any templates."""
        return bool(self._overrides.sources)

    @property
    def faults(self) -> list[Problem]:
        """What is wrong in the user's templates: once for each line, not once for each entry."""
        return list(self._faults.values())

    def builtin(self) -> "Templates":
        """The built-in templates alone."""
        return Templates(self._owner)

    def compose(
        self,
        template: str,
        variables: Record,
        explicit: Record,
        fields: Definition,
        check: Callable[[Record, Where], None] | None = None,
    ) -> Record:
        """The fields that a template in `entries/` writes, with the user's `explicit` ones in place of its own.

        Where the user's template is at fault, the built-in one stands in, so that rendering can report other problems.
        """
        name, variables = f"{ENTRIES}{template}.xml.j2", self._shared | variables
        standard = parse_fields(builtin_template(name).render(variables)) | explicit
        if name not in self._overrides.sources:
            return standard
        found, text, record = Problems(), "", standard
        where = Where(found, subject=f"for {variables['sources'][0]}")
        try:
            text = self._environment.get_template(name).render(variables)
            record = (fields.read(parse_fields(text), where) or {}) | explicit
        except ParseError as error:
            where.line = min(error.position[0], text.count("\n") + 1)
            where.error(f"is not well-formed XML: {ErrorString(error.code)}. {_FIX}")
        except Exception as error:  # noqa: BLE001 - a template can raise anything
            self._note(self._overrides.failure(error, where.subject))
        if check and not found.errors:
            check(record, where)
            without_template = Where(Problems(), subject=where.subject)
            check(standard, without_template)
            found[:] = [problem for problem in found if problem not in without_template.problems]
        for problem in found:
            self._note(self._overrides.placed(problem, name, text))
        return standard if found.errors else record

    def write(self, entry: Entry, objects: Sequence[Record]) -> Entry:
        """The entry as the user's template for its kind writes it; unchanged if there is none, or it is at fault."""
        name = self._overrides.name_for(entry.kind)
        if self._overrides.sources.keys().isdisjoint((name, ROOT)):
            return entry
        try:
            text = self._environment.get_template(name).render(entry_variables(entry), objects=objects, **self._shared)
            text.encode()  # a template can spell half of a character
            record = self._read_back(entry, name, text)
        except Exception as error:  # noqa: BLE001 - a template can raise anything
            self._note(self._overrides.failure(error, entry.name))
            return entry
        if record is None:
            return entry
        if name in OLD_NAMES or name not in self._overrides.sources:
            # The first release kept the output byte for byte, and an upgrade must change no fragment.
            self.texts[entry.name] = text
            return replace(entry, record=record)
        entry = replace(entry, record=entry.kind.fields.ordered(entry.kind.marked(record, self._owner)))
        self.texts[entry.name] = self._laid_out(entry, objects)
        return entry

    def _laid_out(self, entry: Entry, objects: Sequence[Record]) -> str:
        """The entry in the built-in layout, inside the user's root element if there is one."""
        if ROOT not in self._overrides.sources:
            return builtin_text(entry, self._owner)
        template = self._environment.get_template(f"builtin/{self._overrides.name_for(entry.kind)}")
        return template.render(entry_variables(entry), objects=objects, **self._shared)

    def _read_back(self, entry: Entry, template: str, text: str) -> Record | None:
        found = Problems()
        where = Where(found, subject=entry.name)
        written = read_fragment(entry.kind, text, where, _FIX)
        if written and (written.name != entry.name or "<pfsense sources=" not in text):
            where.error("must keep the entry's name, and `sources` first on <pfsense>. Extend the built-in template.")
        for problem in found:
            placed = self._overrides.placed(problem, template, text)
            # The other warnings are about the definition, and were given when that was read.
            if placed.severity == "error" or placed.line:
                self._note(placed)
        return written.record if written and not found.errors else None

    def blame(self, problem: Problem) -> None:
        """Report a conflict between entries as a fault of the user's templates, without which it would not arise."""
        problem = replace(problem, subject=f"for {problem.subject}")
        self._note(self._overrides.placed(problem, "", tags=_CONFLICTING_TAGS))

    def _note(self, fault: Problem) -> None:
        self._faults.setdefault((fault.file, fault.line, fault.severity), fault)
