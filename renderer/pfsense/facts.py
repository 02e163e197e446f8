"""Facts about a running daemon, which show whether it serves an entry."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from renderer.pfsense.kinds import Kind

# The text of each subject. None says that the daemon must not have the subject.
Facts = Mapping[str, str | None]
# What is observed of a subject that differs from the saved one in a way that the daemon does not show.
OTHER_VERSION = "another version"


class Fact(NamedTuple):
    """What a daemon shows when it serves the entry with this kind and key.

    `subject` names a thing for people, such as `server web/s1`, and is unique in its service. `text` is how that thing
    stands, such as `192.0.2.10:80 ssl`, or None if it must be absent. Neither may hold a secret. `title` replaces in
    messages a subject that names no entry, as a number does not.
    """

    kind: Kind
    key: str
    subject: str
    text: str | None
    title: str = ""


def with_titles(text: str, facts: Iterable[Fact]) -> str:
    """A text in which the facts that have a title go by it."""
    titles = {fact.subject: fact.title for fact in facts if fact.title and fact.subject in text}
    pattern = rf"\b(?:{'|'.join(map(re.escape, titles))})\b"
    return re.sub(pattern, lambda found: titles[found[0]], text) if titles else text


def agrees(expected: str | None, observed: str | None) -> bool:
    """Whether two texts say the same. A last word `*` stands for any further words. verify.php has the same rule."""
    if expected == observed or expected is None or observed is None:
        return expected == observed
    return any(
        f" {pattern}".endswith(" *") and f"{text} ".startswith(pattern[:-1])
        for pattern, text in ((expected, observed), (observed, expected))
    )
