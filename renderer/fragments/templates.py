"""Running the templates. Those in `entries/` compose an entry's fields; a kind's template writes its fragment.

What the user's templates write is validated. The built-in ones are trusted, since the golden files test them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ErrorString

from renderer.errors import Problem, Problems, Where
from renderer.fragments.composed import StrayTextError, parse_fields
from renderer.fragments.environment import builtin_environment, builtin_template, make_environment
from renderer.fragments.overrides import ENTRIES, OLD_NAMES, ROOT, Overrides
from renderer.fragments.reader import read_fragment
from renderer.fragments.writer import entry_variables
from renderer.pfsense.kinds import Entry
from renderer.pfsense.records import Definition
from renderer.shapes import Record

_FIX = "Correct the template."
# What a line holds that may cause a conflict between entries.
_CONFLICT_HINTS = ("<extaddr", "<a_extaddr", "block listeners", "<type", "<name")


def _check_changes(check: Callable[[Record, Where], None], before: Record, after: Record, where: Where) -> None:
    """Report the problems that a record has after a change, and did not have before."""
    old, new = Problems(), Problems()
    check(before, replace(where, problems=old))
    check(after, replace(where, problems=new))
    where.problems += (problem for problem in new if problem not in old)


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
        where = Where(Problems(), subject=f"for {variables['sources'][0]}")
        text, hints, record = "", [], standard
        try:
            text = self._environment.get_template(name).render(variables)
            record = (fields.read(parse_fields(text), where) or {}) | explicit
            hints = [f"<{tag}" for tag in record if record[tag] != standard.get(tag)]
        except ParseError as error:
            where.line = min(error.position[0], text.count("\n") + 1)
            where.error(f"is not well-formed XML: {ErrorString(error.code)}. {_FIX}")
        except StrayTextError as error:
            hints = [str(error)]
            where.error("writes text outside any element. Put it between a field's tags.")
        except Exception as error:  # noqa: BLE001 - a template can raise anything
            self._note(self._overrides.failure(error, where.subject))
        if check and not where.problems.errors:
            _check_changes(check, standard, record, where)
        for problem in where.problems:
            self._note(self._overrides.placed(problem, name, text, hints))
        return standard if where.problems.errors else record

    def write(self, entry: Entry, objects: Sequence[Record]) -> Entry:
        """The entry as the user's template for its kind writes it; unchanged if there is none, or it is at fault."""
        name = self._overrides.name_for(entry.kind)
        if self._overrides.sources.keys().isdisjoint((name, ROOT)):
            return entry
        try:
            text = self._fragment(name, entry, objects)
            record = self._read_back(entry, name, text)
            if record is None:
                return entry
            # The first release kept a template's output byte for byte, and an upgrade must change no fragment.
            if name in self._overrides.sources and name not in OLD_NAMES:
                record = entry.kind.fields.ordered(entry.kind.marked(record, self._owner))
                text = self._fragment(f"builtin/{name}", replace(entry, record=record), objects)
        except Exception as error:  # noqa: BLE001 - a template can raise anything
            self._note(self._overrides.failure(error, entry.name))
            return entry
        self.texts[entry.name] = text
        return replace(entry, record=record)

    def _fragment(self, template: str, entry: Entry, objects: Sequence[Record]) -> str:
        text = self._environment.get_template(template).render(entry_variables(entry), objects=objects, **self._shared)
        text.encode()  # fails where a template has spelt half of a character
        return text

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
        self._note(self._overrides.placed(problem, "", hints=_CONFLICT_HINTS))

    def _note(self, fault: Problem) -> None:
        self._faults.setdefault((fault.file, fault.line, fault.severity), fault)
