"""The limits on YAML, and refusing a large file that is past one before its values fill the memory."""

from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any

from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

from renderer.errors import fatal

MAX_DEPTH = 100
MAX_VALUES = 3_000_000  # a key counts as one, and a mapping or a list as two
MAX_ALIASED_VALUES = 1_000_000
TOO_MANY = f"holds more than the limit of {MAX_VALUES:,} values. Split it or trim it."
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels. Flatten it."
TOO_ALIASED = f"its aliases expand past the limit of {MAX_ALIASED_VALUES:,} values or {MAX_DEPTH} levels. Use fewer."
_FEW_INDICATORS = 400_000  # what each starts takes at most 600 bytes
_INDICATORS = (": ", ":\n", ":\r", ":\t", "- ", "-\n", "-\r", "-\t", "?", ",", "[", "{")


def is_large(text: str) -> bool:
    """Whether building the text's values may take so much memory that `check_limits` should come first."""
    totals = accumulate(text.count(indicator) for indicator in _INDICATORS if indicator[-1] in text)
    return any(total > _FEW_INDICATORS for total in totals)


def text_size(text: str) -> int:
    """How many values an alias of this text counts as. Long text weighs as much as many short ones."""
    return 1 + len(text) // 100


def check_limits(events: Iterator[Any], name: str, first_line: int) -> None:
    """Refuse the parser's events if they are past a limit, and build nothing.

    What an alias of a mapping or a list holds is only estimated, from below. The builder measures it.
    """
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    aliased = 0
    for count, event in enumerate(islice(events, MAX_VALUES)):
        if type(event) is ScalarEvent:
            if event.anchor:
                sizes[event.anchor] = text_size(event.value)
        elif isinstance(event, CollectionStartEvent):
            opened.append((event.anchor, count // 2 + aliased))  # a value and its key are two events
            if len(opened) > MAX_DEPTH:
                raise fatal(TOO_DEEP, name, first_line + event.start_mark.line)
        elif isinstance(event, CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = max(1, count // 2 + aliased - before)
        elif type(event) is AliasEvent:
            aliased += sizes.get(event.anchor, 0)
            if aliased > MAX_ALIASED_VALUES:
                raise fatal(TOO_ALIASED, name, first_line + event.start_mark.line)
    if next(events, None):
        raise fatal(TOO_MANY, name)
