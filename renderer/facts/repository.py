"""The facts that a repository's settings name, in a commit or in the work tree."""

from pathlib import Path
from typing import NamedTuple

from renderer.errors import PfgitopsError, Problems, Where, fatal, first_few
from renderer.facts.assumed import assume_one_site
from renderer.facts.file import WRITE_AGAIN, read_facts
from renderer.facts.model import FirewallFacts
from renderer.facts.overlay import laid_over
from renderer.facts.staleness import stale_parts
from renderer.files import read_bytes
from renderer.fragments.git import find_commit
from renderer.fragments.reader import Fragments
from renderer.project.location import facts_path
from renderer.pusher.planning.plan import Plan
from renderer.shapes import Record


class Comparison(NamedTuple):
    """Two configs whose exposure a review compares. `assumed` says that no facts lie under them."""

    before: Record
    after: Record
    assumed: bool


def load_facts(revision: str | None) -> FirewallFacts | None:
    """The facts of a commit, or with none those of the work tree. None if its settings name none."""
    path = facts_path(revision)
    return None if path is None else read_facts_at(path, revision)


def read_facts_at(path: Path, revision: str | None) -> FirewallFacts:
    """The facts in a file of a commit, or with none of the work tree."""
    if revision is None:
        name, data = str(path), read_bytes(path) if path.exists() else b""
    else:
        commit = find_commit(path, revision)
        name, data = f"{commit.id[:12]}:{commit.folder}", commit.content()
    if not data:
        raise fatal(f"is missing or empty, but `facts` in the settings names it. {WRITE_AGAIN}", name)
    return read_facts(data, name)


def has_same_facts(base: str, head: str | None) -> bool:
    """Whether both sides have the same facts, or none."""
    try:
        return load_facts(base) == load_facts(head)
    except PfgitopsError:
        return False


def configs_to_compare(
    base: str, head: str | None, old: Fragments | None, new: Fragments | None, problems: Problems
) -> list[Comparison]:
    """What `diff` compares. What becomes reachable in any of them counts.

    The base's facts on both sides come first, so that editing them hides nothing. Where the head has other facts, a
    second comparison shows what those add.
    """
    try:
        trusted = load_facts(base)
    except PfgitopsError as error:  # a pull request must be able to mend them
        trusted = None
        Where(problems, error.problems[0].file).warn("could not be read before this change, so it is not used.")
    proposed = load_facts(head)
    before, after = laid_over(trusted, old), laid_over(trusted, new)
    if trusted is None:
        assume_one_site(before, after)
    comparisons = [Comparison(before, after, assumed=trusted is None)]
    if proposed and proposed != trusted:
        before = before if trusted else laid_over(proposed, old)
        comparisons.append(Comparison(before, laid_over(proposed, new), assumed=False))
    return comparisons


def warn_if_facts_stale(fragments: Fragments, plans: list[Plan], revision: str | None, problems: Problems) -> None:
    """Warn if the facts fit none of the firewalls that were planned for."""
    if path := facts_path(revision):
        facts = read_facts_at(path, revision)
        if parts := min((stale_parts(facts, fragments, plan.transaction) for plan in plans), key=len):
            Where(problems, str(path)).warn(
                f"is stale, so `diff` may misjudge what is reachable. The firewall differs in {first_few(parts)}. "
                + WRITE_AGAIN
            )
