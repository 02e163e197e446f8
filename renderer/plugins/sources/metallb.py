"""The plugin `metallb`: a BGP neighbour for each Node."""

from dataclasses import dataclass, replace
from typing import Any

from renderer.cluster.kinds.node import Node
from renderer.errors import Problems, Where
from renderer.pfsense.fields import Ignored
from renderer.pfsense.kinds import Kind
from renderer.plugins.model.context import Plugin, RenderContext
from renderer.plugins.model.templates import Draft
from renderer.plugins.select.nodes import NODE_CHOICE, missing_address, of_one_family
from renderer.plugins.select.objects import Selection, selector_options
from renderer.services.bgp.kinds import NEIGHBORS
from renderer.shapes import Choice, Record, Shape, Struct


@dataclass(frozen=True)
class _Implementation(Shape):
    """One BGP package's options: the fields for every neighbour, their place, and the problems found in them.

    The problems are reported only if that package is chosen, since files often keep the other one's options.
    """

    kind: Kind
    address_field: str

    def _shape(self) -> Struct:
        # Defaults are left to the neighbour's template, over which these fields win.
        fields = {name: replace(shape, default=None) for name, shape in self.kind.fields.fields.items()}
        fields[self.address_field] = Ignored()
        return Struct(
            {"template": replace(self.kind.fields, fields=fields, default={}, doc="Fields for every neighbour.")}
        )

    def read(self, value: Any, where: Where) -> Any:
        held = replace(where, problems=Problems())
        template = (self._shape().read(value, held) or {}).get("template") or {}
        return template, held.at("template", value)

    def schema(self) -> Record:
        return self._shape().schema()


def _run(options: Record, context: RenderContext) -> None:
    kind, _ = NEIGHBORS[options["bgp-implementation"]]
    explicit, held = options["options"][options["bgp-implementation"]]
    context.problems += held.problems
    # Nodes that are excluded from load balancers peer too: kube-vip speaks BGP from the control plane.
    nodes = list(Selection(METALLB.name, options, context).selected(context.cluster.all(Node), "node"))
    if not nodes:
        Where(context.problems).warn(
            "metallb: no Node is selected, so there are no BGP neighbours. Check its selectors."
        )
    known = len(context.claims)
    for node in nodes:
        if addresses := of_one_family(node.addresses, options.get("ipFamily")):
            draft = Draft(f"{kind.service}-neighbor", {"address": addresses[0]}, explicit)
            context.claim(kind, draft, node, context.where(node))
        else:
            context.where(node).warn(f"{missing_address(node, options)}, so it is no BGP neighbour.")
    if not held.problems.errors:
        # The neighbours are checked as composed, since a template may supply what the options lack.
        found = Problems()
        for record in [claim.entry.record for claim in context.claims[known:]] or [explicit]:
            kind.check(record, replace(held, problems=found))
        context.problems += dict.fromkeys(found)


METALLB = Plugin(
    "metallb",
    Struct(
        {
            **selector_options("node", "spec.unschedulable"),
            "ipFamily": NODE_CHOICE["ipFamily"],
            "bgp-implementation": Choice(list(NEIGHBORS), default="frr", doc="The firewall's BGP package."),
            "options": Struct(
                {name: _Implementation(*package, default={}) for name, package in NEIGHBORS.items()}, default={}
            ),
            "configMap": Ignored(doc="Obsolete, and ignored."),
        },
        doc="A BGP neighbour for each Node.",
    ),
    _run,
)
