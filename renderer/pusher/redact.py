"""Taking secrets out of what the firewall says. Its error messages can quote configuration lines."""

import html
import re
from collections.abc import Iterable, Iterator

from renderer.pfsense import tree
from renderer.pfsense.fields import SECRET_FIELDS
from renderer.shapes import Record

_LONGEST = 2000


def secrets_in(*configs: Record) -> Iterator[str]:
    """The values of all secret fields, hand-made entries included."""
    for config in configs:
        yield from (text for tag, text in tree.leaves(config) if tag in SECRET_FIELDS or tag == "parmvalue")


def redacted(text: str, secrets: Iterable[str]) -> str:
    """The text without the secrets, however a generated file or an error page spells them, and not too long."""
    spellings = {
        spelling
        for secret in filter(None, secrets)
        for spelling in (secret, html.escape(secret), re.sub(r"([\\ #])", r"\\\1", secret))
    }
    for spelling in sorted(spellings, key=len, reverse=True):
        text = text.replace(spelling, "(secret)")
    text = re.sub(r"[A-Za-z0-9+/]{60,}={0,2}", "(data)", text)  # the request travels as base64
    return text.strip()[:_LONGEST]
