"""Outside text, made inert for Markdown, HTML and Mermaid.

Backslashes and entities would not do for Markdown: a forge finds mentions and links after it has undone them. It
leaves code alone, so all outside text is set as code.
"""

import html
import re

from renderer.errors import escape_for_log

# Mermaid also acts on `direction TB` and on `www.` inside a quoted label.
_MERMAID = re.compile(r"[^A-Za-z0-9 ./-]|(?<=direction) |(?<=www)\.|^[ .-]|(?<=[0-9])\.(?= |$)")


def clipped(text: str, longest: int) -> str:
    """One escaped line, of no more than this many characters."""
    line = escape_for_log(text)
    return line if len(line) <= longest else line[: longest - 3] + "..."


def code(text: str, longest: int = 300) -> str:
    """A Markdown code span."""
    line = clipped(text, longest).strip() or " "
    ticks, space = _ticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{space}{line}{space}{ticks}"


def html_code(text: str) -> str:
    """Code inside an HTML element."""
    return f"<code>{html.escape(clipped(text, 300))}</code>"


def fenced(language: str, lines: list[str]) -> str:
    """A code block that none of these escaped lines can close."""
    body = "\n".join(lines)
    ticks = _ticks(body, 3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def mermaid(text: str) -> str:
    """Part of a quoted Mermaid label."""
    return _MERMAID.sub(lambda match: f"#{ord(match[0])};", clipped(text, 70))


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
