"""A TCP frontend with a backend of its own, as load balancers and proxied Services get."""

import re
from dataclasses import dataclass, field

from renderer.cluster.kinds.base import KubeObject
from renderer.errors import Where, quoted
from renderer.pfsense import tree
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
    `first_rows` go before the rows that the frontend's template writes, so that no template can leave them out.
    """

    templates: str
    name: str
    listener: Record
    backend: Record
    idle_seconds: int | None
    first_rows: Record = field(default_factory=dict)

    def claim(self, origin: KubeObject, where: Where, context: RenderContext) -> None:
        """Ask for both entries."""
        draft = self._draft("frontend", {"listener": self.listener}, "client_timeout")
        frontend = context.compose(draft, (origin.subject,), FRONTEND.fields, FRONTEND.check)
        rows = {tag: {"item": [*first, *tree.rows(frontend, tag, "item")]} for tag, first in self.first_rows.items()}
        context.claim(FRONTEND, frontend | rows, origin, where)
        context.claim(BACKEND, self._draft("backend", self.backend, "server_timeout"), origin, where)

    def _draft(self, noun: str, variables: Record, timeout: str) -> Draft:
        explicit = {timeout: str(self.idle_seconds * 1000)} if self.idle_seconds else {}
        return Draft(f"{self.templates}-{noun}", {"name": self.name} | variables, explicit)
