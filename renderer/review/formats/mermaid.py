"""A diagram as Mermaid, in a section of Markdown."""

from collections.abc import Iterator

from renderer.pfsense.findings import Box, Diagram
from renderer.review.formats.escaping import fenced, mermaid

_STYLES = {
    "+": ("added", "fill:#dafbe1,stroke:#1a7f37,color:#1f2328"),
    "~": ("changed", "fill:#fff8c5,stroke:#9a6700,color:#1f2328"),
    "-": ("removed", "fill:#ffebe9,stroke:#cf222e,color:#1f2328,stroke-dasharray:4"),
    "": ("same", "fill:#f6f8fa,stroke:#8c959f,color:#1f2328"),
}


def as_mermaid(diagram: Diagram) -> str:
    """The section with one diagram."""
    section = f"### {diagram.title}\n\n{fenced('mermaid', list(_source(diagram)))}"
    return f"{section}\n\nNot drawn: {diagram.omitted}." if diagram.omitted else section


def _source(diagram: Diagram) -> Iterator[str]:
    yield "flowchart LR"
    signs: list[str] = []
    for part in diagram.parts:
        if isinstance(part, Box):
            opening, closing = ("(", ")") if part.rounded else ("[", "]")
            yield f'  n{len(signs)}{opening}"{"<br>".join(map(mermaid, part.lines))}"{closing}'
            signs.append(part.sign)
        else:
            label = f"|{mermaid(part.label)}|" if part.label else ""
            yield f"  n{part.start} {'-.->' if part.dotted else '-->'}{label} n{part.end}"
    for sign, (name, style) in _STYLES.items():
        if boxes := [f"n{number}" for number, its_sign in enumerate(signs) if its_sign == sign]:
            yield f"  classDef {name} {style}"
            yield f"  class {','.join(boxes)} {name}"
