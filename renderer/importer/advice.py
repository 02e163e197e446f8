"""What the user is told about an import."""

from collections.abc import Iterator
from pathlib import Path

from renderer.errors import Problems, Where, counted, escape_for_log, quoted
from renderer.importer.candidates import Candidate, lacks_type
from renderer.pfsense import tree
from renderer.pusher.planning.resolve import SECRET_PREFIX
from renderer.services.haproxy.reach import raw_fields


def warn_about(candidates: list[Candidate], problems: Problems) -> None:
    """Report what is left out, and what must be read before it is committed."""
    for candidate in candidates:
        where = Where(problems, subject=" and ".join(candidate.names))
        if candidate.kind.block and (description := tree.text(candidate.rows[0], "descr")):
            where.subject += f" ({quoted(description)})"  # the GUI shows no name
        for objection in candidate.objections:
            where.warn(f"left out: {objection}")
        if candidate.objections:
            continue
        if raw := ", ".join(sorted(set(_fields_to_read(candidate)))):
            where.warn(
                f"raw text ({raw}) may hold passwords. Read {candidate.config_map_name}.yaml before you commit it."
            )
        if lacks_type(candidate.kind, candidate.rows[0]):
            where.warn("has no type, so adopting it writes `type: http` and restarts HAProxy. Correct that if need be.")
        if any(tree.rows(row, "aliases", "item") for row in candidate.rows):
            where.skip("only the aliases, which stay hand-made; the host itself is imported")


def _fields_to_read(candidate: Candidate) -> Iterator[str]:
    """The fields where a password could go unnoticed: raw text, and those that set a header."""
    record = candidate.kind.fields.normalize(candidate.rows[0])
    yield from ("a custom ACL" if tag == "expression" else tag for tag in raw_fields(record))
    yield from (tag for tag, _ in tree.leaves(record) if tag.endswith("-headerfmt") or tag == "monitor_httpversion")


def summary(candidates: list[Candidate], folder: Path, written: list[Path], examples: list[Path]) -> str:
    """A line for each new file and removed example, a total, the variables to set, and the next step."""
    if not candidates:
        return "Nothing to import: each entry of a kind that import takes has an owner."
    kept = [candidate for candidate in candidates if not candidate.objections]
    imported, total = (
        sum(len(candidate.rows) + len(candidate.linked) for candidate in group) for group in (kept, candidates)
    )
    lines = [f"+ {path.as_posix()}" for path in written]
    lines += [f"- {path.as_posix()}  (the example from `init`, never edited or applied)" for path in examples]
    lines.append(
        f"{counted(imported, 'entry')} in {folder.as_posix()}, {total - imported:,} left out: "
        f"{counted(len(written), 'file')} written."
    )
    variables = [f"  {SECRET_PREFIX}{name}  ({candidate.names[0]})" for candidate in kept for name in candidate.secrets]
    if variables:
        lines += ["Set these to the values that the firewall has now, wherever plan and apply run:", *variables]
    if kept:
        lines.append("Next: with this folder among `sources`, `pfgitops render` and `pfgitops plan --adopt`.")
    return "\n".join(map(escape_for_log, lines))
