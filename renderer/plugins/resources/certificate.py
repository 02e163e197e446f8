"""The declarative resource `certificate`."""

from dataclasses import replace

from renderer.cluster.kinds.base import KubeObject
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.plugins.model.templates import Draft
from renderer.services.certs.fields import NAME, NAMESPACE, SECRET_NAME
from renderer.services.certs.kinds import CERTIFICATE
from renderer.shapes import Record, Struct, Text


def _run(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    secret = f"{resource.get('secretNamespace', origin.namespace)}/{resource['secretName']}"
    draft = Draft("certificate", {"name": resource["name"], "secret": secret})
    context.claim(CERTIFICATE, draft, origin, resource["where"])


CERTIFICATE_RESOURCE = ResourceType(
    Struct(
        {
            "name": replace(NAME, doc="Its description in pfSense, and its name in {certificate: NAME}."),
            "secretName": Text(SECRET_NAME, "the name of a Secret", required=True, doc="The TLS Secret."),
            "secretNamespace": Text(NAMESPACE, "the name of a namespace", doc="By default the ConfigMap's."),
        },
        doc="A certificate that follows a TLS Secret.",
    ),
    _run,
)
