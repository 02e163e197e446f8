"""A path that is a pattern, widened to prefixes that hold all that it matches. The ingress controller does the rest."""

import re

from renderer.plugins.model.matching import Paths
from renderer.services.haproxy.routing.requests import as_sent

_SPECIAL = re.compile(r"[*+?(|$^{\[\\]")
_GLOB = re.compile(r"[\w/.~%-]*/\*")
_QUANTIFIER = r"(?:[*?]|\{[0-9,])"
# Characters that stand for themselves and must be there. A dot counts, unless it is repeated.
_LITERAL = re.compile(rf"(?:(?:\\\W|\.(?!\+)|[^.*+?()|$^{{\[\\])(?!{_QUANTIFIER}))*")
_END_OF_ELEMENT = re.compile(rf"(?:\((?:\?:)?(?:/\|\$|\$\|/)\)(?!{_QUANTIFIER})|(?:/\?|\(/\.\*\)\?)?\$$)")
_ANYTHING = re.compile(r"(?:[/()?*+]|\.[*+])*\$?")
_CLASS_OR_ESCAPE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]])*\]")


def is_pattern(path: str) -> bool:
    """Whether a path of the type ImplementationSpecific is meant as a pattern."""
    return bool(_SPECIAL.search(path))


def widened(pattern: str, *, nginx_regex: bool) -> list[Paths]:
    """A prefix that ranks like any other, and a fallback for what else may match. Either may be lacking.

    With `nginx_regex` the pattern matches in any case, and need not match the end of the path.
    """
    if _GLOB.fullmatch(pattern) and not nginx_regex:
        return [Paths.of(as_sent(pattern[:-1]), exact=False)]
    found = None if _has_alternatives(pattern) else _LITERAL.match(pattern)
    typed = found[0] if found else ""
    literal, rest = as_sent(re.sub(r"\\(.)", r"\1", typed)), pattern[len(typed) :]
    ends_element = literal.endswith("/") or bool(_END_OF_ELEMENT.match(rest))
    is_all_below = bool(_ANYTHING.fullmatch(rest))
    prefix = Paths.of(literal if ends_element or is_all_below else literal.rpartition("/")[0], exact=False)
    ranked = [prefix] if prefix.path or is_all_below else []
    if nginx_regex and "." in literal:  # it stands for any character there
        literal, ends_element = literal.partition(".")[0], False
    if ranked and (not prefix.path or (not nginx_regex and (ends_element or not is_all_below))):
        return ranked
    rough = ends_element or not literal.strip("/")
    start = literal.rstrip("/") if rough else literal
    return [*ranked, Paths(start.lower(), exact=False, fallback="elements" if rough else "text")]


def _has_alternatives(pattern: str) -> bool:
    """Whether there is a `|` outside all parentheses."""
    depth = 0
    for char in _CLASS_OR_ESCAPE.sub("", pattern):
        depth += {"(": 1, ")": -1}.get(char, 0)
        if char == "|" and depth <= 0:
            return True
    return False
