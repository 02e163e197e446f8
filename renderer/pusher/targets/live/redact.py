"""Taking secrets out of what the firewall says. Its error messages can quote configuration lines."""

import html
import re
from collections.abc import Iterator
from typing import Any

from renderer.services.registry import secret_field
from renderer.shapes import Record

_LONGEST = 2000


class Redactor:
    """Removes the password from text, and the secret fields of some configs, hand-made entries included."""

    def __init__(self, password: str, *configs: Record) -> None:
        self.password, self.configs = password, configs

    def redacted(self, text: str) -> str:
        """The text without the secrets, however a generated file or an error page spells them, and not too long."""
        spellings = {
            spelling
            for secret in filter(None, (self.password, *_secrets(list(self.configs))))
            for spelling in (secret, html.escape(secret), re.sub(r"([\\ #])", r"\\\1", secret))
        }
        for spelling in sorted(spellings, key=len, reverse=True):
            text = text.replace(spelling, "(secret)")
        text = re.sub(r"[A-Za-z0-9+/]{60,}={0,2}", "(data)", text)  # the request travels as base64
        return text.strip()[:_LONGEST]


def _secrets(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _secrets(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if isinstance(value, str) and secret_field(key, node):
                yield value
            else:
                yield from _secrets(value)
