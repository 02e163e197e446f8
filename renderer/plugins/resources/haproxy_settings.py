"""The declarative resource `haproxy-settings`."""

from dataclasses import replace

from renderer.cluster.kinds.base import KubeObject
from renderer.plugins.model.context import RenderContext, ResourceType
from renderer.services.haproxy.settings import SETTING, SETTING_FIELDS
from renderer.shapes import Boolean, Record, Struct

# `enable` is read as a Boolean, since a flag that is off would pass as absent.
_DEFINITION = Struct(SETTING_FIELDS | {"enable": Boolean(doc=SETTING_FIELDS["enable"].doc)})


def _run(resource: Record, origin: KubeObject, context: RenderContext) -> None:
    for name, value in resource["definition"].items():
        where = resource["where"].at("definition").at(name)
        setting = {"name": name, "value": {True: "yes", False: "no"}.get(value, value)}
        SETTING.check(setting, where)
        context.claim(SETTING, setting, origin, where)


HAPROXY_SETTINGS_RESOURCE = ResourceType(
    Struct({"definition": replace(_DEFINITION, required=True)}, doc="Some of HAProxy's global settings."), _run
)
