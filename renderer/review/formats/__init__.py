"""The writers, by the names that `--format` takes."""

from collections.abc import Sequence

from renderer.review.formats.json import as_json
from renderer.review.formats.markdown import as_markdown
from renderer.review.formats.text import as_text
from renderer.review.model import Review

_WRITERS = {"text": as_text, "markdown": as_markdown, "json": as_json}


def format_reviews(reviews: Sequence[Review], form: str) -> str:
    """One review, or one for each firewall, in this format."""
    return _WRITERS[form](reviews)
