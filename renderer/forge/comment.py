"""The one comment that holds a request's review."""

from renderer.forge.model import Forge

_MARKER = "<!-- pfgitops review -->"
_LONGEST = 65_000  # GitHub takes 65,536 characters


def keep_comment(forge: Forge, number: int, text: str) -> str:
    """Add our comment or bring it up to date, and say which. A person's comment with our marker is not ours."""
    body = f"{_MARKER}\n{text if len(text) <= _LONGEST else text[:_LONGEST] + '... (cut short)'}"
    for comment in forge.comments(number):
        if comment.body.startswith(_MARKER) and forge.is_own(comment.author):
            if comment.body.strip() == forge.as_posted(body).strip():
                return f"The comment on {forge.noun} {number} is up to date."
            forge.edit_comment(number, comment.id, body)
            return f"Updated the comment on {forge.noun} {number}."
    forge.add_comment(number, body)
    return f"Commented on {forge.noun} {number}."
