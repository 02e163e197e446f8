"""The declarative resource `frontend`."""

from dataclasses import replace

from renderer.cluster.kinds.base import KubeObject
from renderer.plugins.build.allow import ALLOW, Allowance
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.services.haproxy.fields import FRONTEND_FIELDS, is_primary
from renderer.services.haproxy.kinds import FRONTEND
from renderer.shapes import Record, Struct


def _run(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    frontend: Record = resource["definition"]
    where = resource["where"].at("definition")
    if is_primary(frontend):
        frontend.pop("primary_frontend", None)  # the GUI leaves one on primaries, where it means nothing
        if "type" not in frontend:
            where.warn("has no type, so it is written as http. Add `type: http`, `https` or `tcp`.")
            frontend["type"] = "http"
    FRONTEND.check(frontend, where)
    context.claim(FRONTEND, frontend, origin, resource["where"])
    if allowance := Allowance.of(resource, origin):
        allowance.open_frontend(frontend["name"], context)


FRONTEND_RESOURCE = ResourceType(
    Struct({"definition": replace(FRONTEND_FIELDS, required=True), **ALLOW}, doc="An HAProxy frontend."), _run
)
