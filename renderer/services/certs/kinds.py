"""The certificate manager's kind of entry."""

from collections.abc import Iterable

from renderer.pfsense import tree
from renderer.pfsense.kinds import Entry, Kind
from renderer.services.certs.describe import certificate_risks, describe_certificate
from renderer.services.certs.fields import CERTIFICATE_FIELDS
from renderer.services.certs.supply import supply

CERTIFICATE = Kind(
    folder="certs/certificates",
    noun="certificate",
    path=("cert",),
    fields=CERTIFICATE_FIELDS,
    key=lambda record: tree.text(record, "descr"),
    supply=supply,
    describe=describe_certificate,
    described_fields=("tlssecret", "crt"),
    risks=certificate_risks,
)


def secret_names(entries: Iterable[Entry]) -> list[str]:
    """The TLS Secrets that these entries name, as `NAMESPACE/NAME`."""
    return sorted({entry.record["tlssecret"] for entry in entries if entry.kind is CERTIFICATE})
