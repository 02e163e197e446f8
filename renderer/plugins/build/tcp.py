"""A TCP frontend with a backend of its own, as load balancers and proxied Services get."""

import re
from dataclasses import dataclass

from renderer.cluster.kinds.base import KubeObject
from renderer.errors import Where, quoted
from renderer.pfsense.addresses import parse_ip
from renderer.plugins.model.context import RenderContext
from renderer.plugins.model.templates import Draft
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.shapes import Integer, Parsed, Record

IDLE_TIMEOUT = Integer(
    1, 24 * 86400, doc="Seconds after which a silent connection is closed. The templates hold the default."
)


def _bind(text: str) -> Record:
    if address := parse_ip(text):
        return {"extaddr": "custom", "extaddr_custom": str(address)}
    if re.fullmatch(r"[a-z0-9.]+_ipv[46]", text):
        return {"extaddr": text}
    raise ValueError(f"{quoted(text)} is neither an IP address nor a key such as lan_ipv4. Use one of those.")


LISTEN = Parsed(_bind, doc="An address of the firewall, or a key such as lan_ipv4.")


@dataclass(frozen=True)
class TcpProxy:
    """A backend, and a TCP frontend of the same name that sends it everything.

    Their templates are `<templates>-frontend` and `<templates>-backend`. `backend` holds the latter's other variables.
    """

    templates: str
    name: str
    listener: Record
    backend: Record
    idle_seconds: int | None

    def claim(self, origin: KubeObject, where: Where, context: RenderContext) -> None:
        """Ask for both entries."""
        for kind, variables, timeout in (
            (FRONTEND, {"listener": self.listener}, "client_timeout"),
            (BACKEND, self.backend, "server_timeout"),
        ):
            explicit = {timeout: str(self.idle_seconds * 1000)} if self.idle_seconds else {}
            draft = Draft(f"{self.templates}-{kind.noun}", {"name": self.name} | variables, explicit)
            context.claim(kind, draft, origin, where)
