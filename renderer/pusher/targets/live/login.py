"""A firewall's address and login. They come only from the environment or flags, never from the repository."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from renderer.errors import Problems, Where
from renderer.files import read_text
from renderer.shapes import Boolean, Text
from renderer.tls import verifying_context

DEFAULT_TIMEOUT = "200"  # the firewall's web server gives up after 180 s


@dataclass(frozen=True)
class Login:
    """How to reach one firewall. `prefix` starts the names of its variables; `trust` says how TLS is verified."""

    prefix: str
    url: SplitResult
    username: str
    password: str = field(repr=False)
    timeout: float
    tls: ssl.SSLContext | None
    fingerprint: str
    trust: str

    @property
    def address(self) -> str:
        return f"{self.url.scheme}://{self.url.netloc}"


class _Variables:
    def __init__(self, prefix: str, environment: Mapping[str, str], problems: Problems) -> None:
        self.prefix, self.environment, self.problems = prefix, environment, problems

    def __getitem__(self, name: str) -> str:
        return self.environment.get(self.prefix + name, "").strip()

    def at(self, name: str) -> Where:
        return Where(self.problems, field=self.prefix + name)


def read_login(name: str | None, environment: Mapping[str, str], problems: Problems) -> Login:
    """The login in `PFSENSE_*`, or for a name in `PFSENSE_<NAME>_*` alone. Its errors go to `problems`."""
    prefix = f"PFSENSE_{re.sub('[^A-Z0-9]', '_', name.upper())}_" if name else "PFSENSE_"
    given = _Variables(prefix, environment, problems)
    url, password = _url(given), _password(given)
    seconds = Text(r"(?=.*[1-9])[0-9]{1,5}(\.[0-9]+)?", "a number of seconds")
    timeout = seconds.read(given["TIMEOUT"] or DEFAULT_TIMEOUT, given.at("TIMEOUT"))
    fingerprint = re.sub(r"^sha-?256( fingerprint)?[=:]|[: ]", "", given["SSLFINGERPRINT"].lower())
    if fingerprint:
        Text("[0-9a-f]{64}", "the certificate's SHA-256, in 64 hex digits").read(
            fingerprint, given.at("SSLFINGERPRINT")
        )
    tls, trust = _tls(given, url, pinned=bool(fingerprint))
    return Login(prefix, url, given["USERNAME"] or "admin", password, float(timeout or 0), tls, fingerprint, trust)


def _url(given: _Variables) -> SplitResult:
    """The firewall's URL. No message repeats the value, which may hold a password."""
    text, where = given["URL"], given.at("URL")
    if not text:
        where.error("is not set. Give the firewall's address, such as https://192.0.2.1, or use --config-xml.")
    elif "@" in text:
        where.error(f"must not hold a login. Use {given.prefix}USERNAME and {given.prefix}PASSWORD.")
    elif not re.fullmatch(r"https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[!-~]*)?", text):
        where.error("is not a valid address. Write it as https://HOST or https://HOST:PORT.")
    else:
        try:
            url = urlsplit(text)
            _ = url.port, (url.hostname or "").encode("idna")  # each raises if it is out of range
        except ValueError:
            where.error("has a host or a port that is not valid. Write it as https://HOST or https://HOST:PORT.")
        else:
            return url
    return urlsplit("https://invalid")


def _password(given: _Variables) -> str:
    password = given.environment.get(f"{given.prefix}PASSWORD", "")
    if password and given["PASSWORD_FILE"]:
        given.at("PASSWORD").error(f"is set, and so is {given.prefix}PASSWORD_FILE. Keep one.")
    elif given["PASSWORD_FILE"]:
        password = read_text(Path(given["PASSWORD_FILE"]))
    password = password.rstrip("\r\n")  # `echo` leaves one
    if not password:
        given.at("PASSWORD").error(f"is not set. Set it, or name a file that holds it in {given.prefix}PASSWORD_FILE.")
    return password


def _tls(given: _Variables, url: SplitResult, *, pinned: bool) -> tuple[ssl.SSLContext | None, str]:
    insecure = Boolean().read(given["INSECURE"] or "no", given.at("INSECURE"))
    if url.scheme == "http":
        given.at("URL").warn("is plain HTTP, so the password crosses the network unencrypted. Use https.")
        if pinned:
            given.at("SSLFINGERPRINT").error("cannot be checked over plain HTTP. Use an https address.")
        return None, "none (plain HTTP)"
    if pinned or insecure:
        if not pinned:
            given.at("INSECURE").warn(
                f"turns off the check of the firewall's identity. Use {given.prefix}SSLFINGERPRINT."
            )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context, "verified by pinned fingerprint" if pinned else "not verified"
    try:
        context = verifying_context(given["SSLCAFILE"] or None, given["SSLCAPATH"] or None)
    except OSError as error:
        given.at("SSLCAFILE").error(f"{given['SSLCAFILE']!r} cannot be loaded ({error.strerror}). Name a PEM file.")
        return None, ""
    return context, "verified by certificate authority"
