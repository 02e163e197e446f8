"""`allowedHostRegex`: a PHP pattern, with its delimiters and flags."""

import re
from dataclasses import dataclass
from typing import Any

from renderer.errors import quoted

_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_INLINE_FLAGS = "imsx"
_IDLE_FLAGS = "uDSUXJnr"  # none of these changes whether a host name matches
_SECONDS = 1


@dataclass(frozen=True)
class HostRegex:
    """A compiled pattern."""

    text: str
    compiled: Any
    anchored: bool

    def allows(self, name: str) -> bool:
        """Whether the name matches; ValueError if that cannot be told in time."""
        try:
            return (self.compiled.match if self.anchored else self.compiled.search)(name, timeout=_SECONDS) is not None
        except TimeoutError:
            message = (
                f"allowedHostRegex {quoted(self.text)} takes too long on {quoted(name)}. Remove its nested repeats."
            )
            raise ValueError(message) from None


def php_pattern(text: str) -> HostRegex:
    """Compile a pattern as `preg_match` would; ValueError says what is wrong with it."""
    import regex  # noqa: PLC0415 - slow to import, and few settings need it

    body, flags = _split(text.strip())
    if unknown := set(flags) - set(f"{_INLINE_FLAGS}{_IDLE_FLAGS}A \n"):
        raise ValueError(
            f"{quoted(text)} has the unknown flag {min(unknown)!r}. Escape the delimiter inside the pattern."
        )
    # PCRE reads what stands between \Q and \E as plain text.
    body = re.sub(r"\\Q(.*?)(?:\\E|$)|\\.", lambda m: m[0] if m[1] is None else re.escape(m[1]), body, flags=re.DOTALL)
    inline = "".join(flag for flag in _INLINE_FLAGS if flag in flags)
    try:
        return HostRegex(text, regex.compile(f"(?{inline}){body}" if inline else body), anchored="A" in flags)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise ValueError(f"{quoted(text)} is not a valid pattern: {error}. Correct it.") from None


def _split(text: str) -> tuple[str, str]:
    opening = text[:1]
    closing, depth = _BRACKETS.get(opening, opening), 0
    if opening and not (opening.isalnum() or opening == "\\"):
        for token in re.finditer(r"\\.|.", text[1:], re.DOTALL):
            if token[0] == closing and not depth:
                return text[1 : token.end()], text[token.end() + 1 :]
            depth += (token[0] == opening) - (token[0] == closing)
    raise ValueError(f"{quoted(text)} needs a delimiter at each end, as in PHP. Write it like /\\.example\\.com$/i.")
