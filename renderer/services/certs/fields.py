"""The fields of a certificate. A fragment has `descr` and `tlssecret`; the firewall has `descr` and the others."""

from typing import Any

from renderer.errors import Where
from renderer.pfsense.fields import Field, PrivateKey, Supplied
from renderer.pfsense.records import Definition, same_shape
from renderer.services.certs.chain import stored_chain

NAMESPACE = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
SECRET_NAME = r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?"  # noqa: S105 - the pattern of a name
NAME = Field(pattern=r"""[^?><&/\\"']+""", expected="""a name without ? > < & / \\ " or '""", required=True)


class _ChainField(Supplied):
    """Certificates in PEM, stored in base64."""

    def normalize(self, value: Any) -> Any:
        return str(stored_chain(str(value)) or "(unreadable)")


class _CertificateDefinition(Definition):
    """Takes no unknown field from a fragment, since only the Secret fills a certificate."""

    def read_unknown(self, _name: str, _value: Any, where: Where, /) -> Any:
        return where.error("unknown field. A certificate's fragment holds only descr and tlssecret.")


CERTIFICATE_FIELDS = _CertificateDefinition(
    {
        "descr": NAME,
        "tlssecret": Field(pattern=f"{NAMESPACE}/{SECRET_NAME}", expected="NAMESPACE/NAME", required=True),
        "crt": _ChainField(),
        "prv": PrivateKey(),
        **same_shape(Supplied(), "refid type caref csr"),
    }
)
