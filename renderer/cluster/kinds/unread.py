"""Objects that declare hosts or listeners, and that no plugin reads. They are known only so that we can say so."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from renderer.cluster.kinds.base import KubeObject
from renderer.shapes import Record

# For each API group and kind: whose it is, and the keys in its spec that hold host names.
_RECOGNISED: dict[tuple[str, str], tuple[str, tuple[str, ...]]] = {
    ("networking.istio.io", "Gateway"): ("Istio", ("servers", "hosts")),
    ("networking.istio.io", "VirtualService"): ("Istio", ("hosts",)),
    ("projectcontour.io", "HTTPProxy"): ("Contour", ("virtualhost", "fqdn")),
    ("route.openshift.io", "Route"): ("OpenShift", ("host",)),
    ("gateway.networking.k8s.io", "TCPRoute"): ("Gateway API", ()),
    ("gateway.networking.k8s.io", "UDPRoute"): ("Gateway API", ()),
    ("traefik.io", "IngressRouteUDP"): ("Traefik", ()),
    ("traefik.containo.us", "IngressRouteUDP"): ("Traefik", ()),
}


@dataclass(frozen=True)
class UnreadObject(KubeObject):
    """The name and hosts of such an object. Nothing else is kept, since an OpenShift Route holds a private key."""

    project: str = field(default="", compare=False)
    hosts: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def recognise(cls, raw: Record, file: str) -> Self | None:
        """The object, if it is of a recognised kind. Nothing in it counts as a fault."""
        group, kind = str(raw.get("apiVersion")).rpartition("/")[0], str(raw["kind"])
        if (group, kind) not in _RECOGNISED:
            return None
        project, keys = _RECOGNISED[group, kind]
        defaults = {"name": "(unnamed)", "namespace": "default"}
        metadata = {key: next(_texts(raw, ("metadata", key)), default) for key, default in defaults.items()}
        # Gateway API has a Gateway too, so Istio's is named as kubectl names it.
        body = {"kind": f"{kind}.{group}" if kind == "Gateway" else kind, "metadata": metadata}
        hosts = tuple(_texts(raw, ("spec", *keys))) if keys else ()
        return cls(body, file, getattr(raw, "line", 0), project=project, hosts=hosts)

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def reason(self) -> str:
        """Why it gives nothing."""
        return f"seen but not used: no plugin reads {self.project}'s {self.kind.partition('.')[0]}"


def _texts(value: object, keys: tuple[str, ...]) -> Iterator[str]:
    """The texts under these keys, through any lists on the way."""
    if isinstance(value, list):
        for item in value:
            yield from _texts(item, keys)
    elif keys and isinstance(value, dict):
        yield from _texts(value.get(keys[0]), keys[1:])
    elif not keys and isinstance(value, str) and value:
        yield value
