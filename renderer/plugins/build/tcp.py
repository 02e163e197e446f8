"""A TCP frontend with a backend of its own, as load balancers and proxied Services get."""

import re

from renderer.cluster.kinds.base import KubeObject
from renderer.errors import Where, quoted
from renderer.pfsense.addresses import parse_ip
from renderer.plugins.model.context import RenderContext
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.shapes import Integer, Parsed, Record

IDLE_TIMEOUT = Integer(1, 24 * 86400, default=3600, doc="Seconds after which a silent connection is closed.")


def _bind(text: str) -> Record:
    if address := parse_ip(text):
        return {"extaddr": "custom", "extaddr_custom": str(address)}
    if re.fullmatch(r"[a-z0-9.]+_ipv[46]", text):
        return {"extaddr": text}
    raise ValueError(f"{quoted(text)} is neither an IP address nor a key such as lan_ipv4. Use one of those.")


LISTEN = Parsed(_bind, doc="An address of the firewall, or a key such as lan_ipv4.")


def claim_tcp_proxy(  # noqa: PLR0913, PLR0917
    backend: Record, bind: Record, idle: int, origin: KubeObject, where: Where, context: RenderContext
) -> None:
    """A backend, and a TCP frontend of the same name that sends it everything."""
    name, timeout = backend["name"], str(idle * 1000)
    frontend = {"name": name, "status": "active", "type": "tcp", "a_extaddr": {"item": [bind]}}
    context.claim(FRONTEND, frontend | {"backend_serverpool": name, "client_timeout": timeout}, origin, where)
    context.claim(
        BACKEND, {"balance": "roundrobin", "check_type": "Basic", "server_timeout": timeout} | backend, origin, where
    )
