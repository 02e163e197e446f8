"""Taking secrets out of what the firewall says. Its error messages can quote configuration lines."""

import html
import re

from renderer.pfsense import tree
from renderer.pfsense.fields import SECRET_FIELDS
from renderer.shapes import Record

_LONGEST = 2000


class Redactor:
    """Knows the password, and the secret fields of some configs, hand-made entries included."""

    def __init__(self, password: str, *configs: Record) -> None:
        self.password, self.configs = password, configs

    def redacted(self, text: str) -> str:
        """The text without the secrets, however a generated file or an error page spells them, and not too long."""
        fields = (value for tag, value in tree.leaves(list(self.configs)) if tag in SECRET_FIELDS or tag == "parmvalue")
        spellings = {
            spelling
            for secret in filter(None, (self.password, *fields))
            for spelling in (secret, html.escape(secret), re.sub(r"([\\ #])", r"\\\1", secret))
        }
        for spelling in sorted(spellings, key=len, reverse=True):
            text = text.replace(spelling, "(secret)")
        text = re.sub(r"[A-Za-z0-9+/]{60,}={0,2}", "(data)", text)  # the request travels as base64
        return text.strip()[:_LONGEST]
