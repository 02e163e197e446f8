"""The fields of entries: how each is read from input, and what of it counts when two entries are compared."""

import base64
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from renderer.errors import Where, quoted
from renderer.shapes import Boolean, Choice, Record, Shape, Text

_LINE_BREAKS = re.compile("[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")
# pfSense's reader drops a tab that touches an entity or comes before a character that is not ASCII.
_LOST_TAB = re.compile(r"""\t(?:[&<>"']|[^\x00-\x7f])|[&<>"']\t""")
_MANAGED = re.compile(r" ?\(managed by pfgitops: [^()]*\)$")
# What a read gives in place of a field that stays on the firewall. No secret can be this, since it has a space.
WITHHELD = "(not read)"


@dataclass(frozen=True, slots=True)
class Reference:
    """A value that only the pusher can supply: `{secret: NAME}` or `{certificate: DESCRIPTION}`."""

    kind: Literal["secret", "certificate"]
    name: str

    def __str__(self) -> str:
        return f"{{{self.kind}: {self.name}}}"


class Base64Text(str):
    """The content of a base64 field."""

    __slots__ = ()


class SecretText(str):
    """The value of a secret field, once normalized. It can be compared, and must never be shown."""

    __slots__ = ()


@dataclass(frozen=True, kw_only=True)
class Field(Shape):
    """One line of text.

    `usual` is the value that absence stands for. `when` says whether pfSense reads the field at all, given the rest of
    its record; it is set on the drop-downs, which a GUI save fills in whether or not they apply.
    """

    usual: str | None = None
    when: Callable[[Record], object] | None = None
    pattern: str | None = None
    expected: str = "one line of text"

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern or "")

    def read(self, value: Any, where: Where) -> Any:
        text = value if type(value) is str else Text().read(value, where)
        if text is None:
            return None
        text = text.strip()  # pfSense drops some outer space when it reads the file
        if _LINE_BREAKS.search(text):
            return where.error(f"{quoted(text)} holds a line break or a control character. Keep it to one line.")
        if "\t" in text and _LOST_TAB.search(text):
            return where.error(f"{quoted(text)} holds a tab that pfSense would lose. Use a space.")
        if text and self.pattern and not self._regex.fullmatch(text):
            return where.error(f"{quoted(text)} is not valid. Use {self.expected}.")
        return text or None

    def schema(self) -> Record:
        return Text(self.pattern).schema()

    def normalize(self, value: Any) -> Any:
        """What the stored value means; None or empty if it is as good as absent."""
        return None if value == self.usual else value


@dataclass(frozen=True, kw_only=True)
class Word(Field):
    """Text that is copied into a configuration line, where a space would add an argument."""

    pattern: str | None = r"[^\s#\"'\\]+"
    expected: str = "one word, with no quotes, backslash or '#'"


@dataclass(frozen=True, kw_only=True)
class Number(Word):
    """A number, kept as typed. Other text is an error if `strict`; elsewhere HAProxy may take it, as it does `30s`."""

    low: int = 0
    high: int = 2**32 - 1
    strict: bool = False

    def read(self, value: Any, where: Where) -> Any:
        text = super().read(value, where)
        if text and not (re.fullmatch("[0-9]{1,10}", text) and self.low <= int(text) <= self.high):
            fix = f"Use a whole number from {self.low} to {self.high}."
            if self.strict:
                return where.error(f"{quoted(text)} is not valid. {fix}")
            where.warn(f"{quoted(text)} may be ignored or refused. {fix}")
        return text


@dataclass(frozen=True)
class Select(Field):
    """A drop-down."""

    values: Sequence[str]

    def read(self, value: Any, where: Where) -> Any:
        return value if type(value) is str and value in self.values else Choice(self.values).read(value, where)

    def schema(self) -> Record:
        return Choice(self.values).schema()


@dataclass(frozen=True, kw_only=True)
class Flag(Field):
    """A checkbox. Off is written as absence, since pfSense takes any text as on where `any_text` is set."""

    on: str = "yes"
    any_text: bool = False

    def read(self, value: Any, where: Where) -> Any:
        return self.on if Boolean().read(value, where) else None

    def schema(self) -> Record:
        return Boolean().schema()

    def normalize(self, value: Any) -> Any:
        return self.on if value == self.on or (self.any_text and value != "0") else None


@dataclass(frozen=True, kw_only=True)
class Base64(Field):
    """Raw text, stored in base64."""

    one_line: bool = False

    def read(self, value: Any, where: Where) -> Any:
        text = Text().read(value, where)
        if text is None or not text.strip():
            return None
        plain = decoded(text)
        if plain is not None and not plain.strip():
            return None
        if not _printable(text):
            return where.error("holds a control or invisible character. Remove it.")
        if self.one_line and "\n" in (plain or text).strip():
            where.warn("is added to every server line, so it should be one line. Put whole lines in advanced_backend.")
        return Base64Text(base64.b64encode((text if plain is None else plain).encode()).decode())

    def normalize(self, value: Any) -> Any:
        """The decoded text. Plain text, which the controller stores here, means nothing to pfSense."""
        plain = decoded(str(value))
        return f"(not base64) {value}".strip() if plain is None else plain.replace("\r\n", "\n").strip()


@dataclass(frozen=True, kw_only=True)
class Secret(Field):
    """A password, which input can only name. `pattern` is what the pusher demands of its value.

    `needed` says whether pfSense uses it, given the rest of its record. Unlike `when`, it has no bearing on what is
    compared: a password that is stored counts, used or not.
    """

    needed: Callable[[Record], object] = lambda _record: True
    pattern: str | None = r"[^\x00-\x20\x7f#\"'\\]+"
    expected: str = "no spaces, quotes, backslash or '#'"

    def read(self, value: Any, where: Where) -> Any:
        if isinstance(value, dict) and list(value) == ["secret"]:
            name = Text(r"[A-Za-z0-9_]+", "letters, digits and '_'").read(value["secret"] or "", where)
            return name and Reference("secret", name)
        return where.error(literal_secret(where.field.rpartition(".")[2]))

    def schema(self) -> Record:
        return _reference_schema("secret") | {"maxLength": 0}

    def normalize(self, value: Any) -> Any:
        return SecretText(value) if isinstance(value, str) else value


@dataclass(frozen=True)
class Certificate(Field):
    """The refid of something in the certificate manager: one of the top-level lists `cert`, `ca` and `crl`."""

    store: str = "cert"

    def read(self, value: Any, where: Where) -> Any:
        if isinstance(value, dict) and list(value) == ["certificate"]:
            name = Field().read(value["certificate"] or "", where)
            return (
                Reference("certificate", name) if name else where.error("names no certificate. Give its description.")
            )
        return Field(pattern=r"[A-Za-z0-9]+", expected="a refid, or {certificate: DESCRIPTION}").read(value, where)

    def schema(self) -> Record:
        return _reference_schema("certificate")


@dataclass(frozen=True, kw_only=True)
class Description(Field):
    """Free text, to which the owner's mark is added. The mark does not count in a comparison."""

    max_bytes: int | None = None

    def marked(self, text: str, owner: str) -> str:
        """The description with the owner's mark, cut to fit where there is a limit."""
        mark = f"(managed by pfgitops: {owner})"
        room = None if self.max_bytes is None else max(0, self.max_bytes - len(mark) - 1)
        return f"{_MANAGED.sub('', text).encode()[:room].decode(errors='ignore')} {mark}".strip()

    def unmarked(self, text: str) -> str:
        """The description without any owner's mark."""
        return _MANAGED.sub("", text)

    def normalize(self, value: Any) -> Any:
        return _MANAGED.sub("", value).strip() if isinstance(value, str) else value


class Ignored(Field):
    """Something that pfSense adds by itself, or that is an entry of its own."""

    def read(self, _value: Any, _where: Where, /) -> Any:
        return None

    def schema(self) -> Record:
        return {}

    def normalize(self, _value: Any, /) -> Any:
        return None


class Supplied(Field):
    """Something that the pusher or pfSense fills in, and that input must not hold."""

    def read(self, _value: Any, where: Where, /) -> Any:
        return where.error("is filled in by an apply, and must not be committed. Remove it.")

    def normalize(self, _value: Any, /) -> Any:
        return None


class PrivateKey(Supplied):
    """A private key. A read gives only a token for it, so all that counts is that there is one."""

    def normalize(self, _value: Any, /) -> Any:
        return "(private key)"


def decoded(text: str) -> str | None:
    """The printable text that this is the base64 of, if it is."""
    try:
        plain = base64.b64decode(text.strip().replace("\n", ""), validate=True).decode()
    except ValueError:
        return None
    return plain if _printable(plain) else None


def _printable(text: str) -> bool:
    return re.sub(r"[\t\r\n\xa0]", "", text).isprintable()


def literal_secret(name: str) -> str:
    """The message for a password that was written out. It never repeats the value."""
    variable = re.sub(r"\W", "_", name).upper()
    return (
        f"a password must not be written here, where it would be committed. Write `{name}: {{secret: {variable}}}`, "
        f"and set PFGITOPS_SECRET_{variable} where plan and apply run."
    )


def _reference_schema(kind: str) -> Record:
    return {
        "type": ["object", "string", "null"],
        "properties": {kind: {"type": "string"}},
        "required": [kind],
        "additionalProperties": False,
    }
