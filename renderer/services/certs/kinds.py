"""The certificate manager's kind of entry."""

from renderer.pfsense import tree
from renderer.pfsense.kinds import Kind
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
