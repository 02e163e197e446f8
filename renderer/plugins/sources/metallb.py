"""The plugin `metallb`: a BGP neighbour for each Node."""

from dataclasses import dataclass, replace
from typing import Any

from renderer.cluster.kinds.core import Node
from renderer.errors import Problems, Where
from renderer.pfsense.fields import Ignored
from renderer.pfsense.kinds import Kind
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.select.nodes import NODE_CHOICE, of_one_family
from renderer.plugins.select.objects import Selection, selector_options
from renderer.services.bgp.kinds import NEIGHBORS
from renderer.shapes import Choice, Record, Shape, Struct


@dataclass(frozen=True)
class _Implementation(Shape):
    """Gives the template and its problems, which are held back: files often keep the other implementation's options."""

    kind: Kind
    address_field: str

    def _shape(self) -> Struct:
        fields = {**self.kind.fields.fields, self.address_field: Ignored()}
        return Struct(
            {"template": replace(self.kind.fields, fields=fields, default={}, doc="Fields for every neighbour.")}
        )

    def read(self, value: Any, where: Where) -> Any:
        held = replace(where, problems=Problems())
        template = (self._shape().read(value, held) or {}).get("template") or {}
        if not held.problems.errors:
            self.kind.check(template, held.at("template", value))
        return template, held.problems

    def schema(self) -> Record:
        return self._shape().schema()


def _run(options: Record, context: RenderContext) -> None:
    kind, address_field = NEIGHBORS[options["bgp-implementation"]]
    template, problems = options["options"][options["bgp-implementation"]]
    context.problems += problems
    # Nodes that are excluded from load balancers peer too: kube-vip speaks BGP from the control plane.
    nodes = list(Selection(METALLB.name, options, context).selected(context.cluster.all(Node), "node"))
    if not nodes:
        Where(context.problems).warn(
            "metallb: no Node is selected, so there are no BGP neighbours. Check its selectors."
        )
    for node in nodes:
        if addresses := of_one_family(node.addresses, options.get("ipFamily")):
            context.claim(
                kind, {"descr": node.name} | template | {address_field: addresses[0]}, node, context.where(node)
            )
        else:
            context.where(node).warn(
                f"has no {options.get('ipFamily', 'valid')} InternalIP, so it is no BGP neighbour."
            )


METALLB = Plugin(
    "metallb",
    Struct(
        {
            **selector_options("node", "spec.unschedulable"),
            "ipFamily": NODE_CHOICE["ipFamily"],
            "bgp-implementation": Choice(list(NEIGHBORS), default="frr", doc="The firewall's BGP package."),
            "options": Struct(
                {name: _Implementation(*each, default={}) for name, each in NEIGHBORS.items()}, default={}
            ),
            "configMap": Ignored(doc="Obsolete, and ignored."),
        },
        doc="A BGP neighbour for each Node.",
    ),
    _run,
)
