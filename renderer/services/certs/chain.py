"""A certificate with its intermediates, as config.xml and TLS Secrets hold them."""

import base64
import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta

from renderer.errors import first_few

_LONGEST_NOTICE = timedelta(days=30)


@dataclass(frozen=True)
class Chain:
    """What matters of a chain. `pem` holds its certificates and nothing else; the other fields are the first one's."""

    pem: bytes
    names: tuple[str, ...]
    issuer: str
    start: datetime
    end: datetime
    public_key: object

    def __str__(self) -> str:
        """The chain as a plan shows it. The ledger's digests are made of this text."""
        digest = hashlib.sha256(self.pem).hexdigest()[:32]
        return f"{first_few(self.names) or 'no name'}, until {self.end:%Y-%m-%d} (chain {digest})"

    def expiry_warning(self, now: datetime) -> str | None:
        """What to say once under 30 days and a quarter of its life are left. cert-manager renews at a third."""
        if self.end - now > min(_LONGEST_NOTICE, (self.end - self.start) / 4):
            return None
        return f"{'expired' if self.end < now else 'expires soon,'} on {self.end:%Y-%m-%d %H:%M} UTC"


def read_chain(pem: bytes) -> Chain | None:
    """The chain in a PEM text; None if there is none, or it is damaged."""
    from cryptography import x509  # noqa: PLC0415 - slow to load, and most runs meet no certificate
    from cryptography.exceptions import UnsupportedAlgorithm  # noqa: PLC0415
    from cryptography.hazmat.primitives.serialization import Encoding  # noqa: PLC0415

    try:
        certificates = x509.load_pem_x509_certificates(pem)
        leaf = certificates[0]
        lists = (found.value for found in leaf.extensions if isinstance(found.value, x509.SubjectAlternativeName))
        names = [name for listed in lists for name in listed.get_values_for_type(x509.DNSName)]
        return Chain(
            b"".join(certificate.public_bytes(Encoding.PEM) for certificate in certificates),
            tuple(names or filter(None, [leaf.subject.rfc4514_string()])),
            leaf.issuer.rfc4514_string(),
            leaf.not_valid_before_utc,
            leaf.not_valid_after_utc,
            leaf.public_key(),
        )
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension):
        return None


def stored_chain(text: str) -> Chain | None:
    """The chain in the field `crt` of config.xml."""
    try:
        return read_chain(base64.b64decode(text))
    except ValueError:
        return None
