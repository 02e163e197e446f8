"""The writers, by the names that `--format` takes."""

from collections.abc import Sequence

from renderer.review.document import as_json
from renderer.review.markdown import as_markdown
from renderer.review.model import Review
from renderer.review.text import as_text

_WRITERS = {"text": as_text, "markdown": as_markdown, "json": as_json}


def written(reviews: Sequence[Review], form: str) -> str:
    """One review, or one for each firewall, in this format."""
    return _WRITERS[form](reviews)
