"""The kinds of entry of FRR and OpenBGPD."""

from functools import partial

from renderer.pfsense import tree
from renderer.pfsense.findings import describe_entry, only_deletion
from renderer.pfsense.kinds import Kind
from renderer.services.bgp.fields import (
    FRR_GROUP_FIELDS,
    FRR_NEIGHBOR_FIELDS,
    OPENBGPD_NEIGHBOR_FIELDS,
    check_frr_neighbor,
    peer_key,
)
from renderer.services.bgp.risks import describe_group, group_risks, only_nodes_change
from renderer.services.bgp.storage import Groups, Neighbors

FRR_NEIGHBOR = Kind(
    folder="frr/neighbors",
    noun="BGP neighbour",
    path=("installedpackages", "frrbgpneighbors", "config"),
    storage=Neighbors(),
    fields=FRR_NEIGHBOR_FIELDS,
    key=peer_key("peer"),
    check=check_frr_neighbor,
    describe=partial(describe_entry, topic="neighbour"),
    risks=only_deletion,
    is_routine=only_nodes_change,
    controller_mark=lambda row: f"kpc-{tree.text(row, 'peer')}",
)
FRR_GROUP = Kind(
    folder="frr/groups",
    noun="BGP peer group",
    path=FRR_NEIGHBOR.path,
    storage=Groups(),
    fields=FRR_GROUP_FIELDS,
    key=FRR_NEIGHBOR.key,
    check=check_frr_neighbor,
    describe=describe_group,
    described_fields=("asnum",),
    risks=group_risks,
)
OPENBGPD_NEIGHBOR = Kind(
    folder="openbgpd/neighbors",
    noun="BGP neighbour",
    path=("installedpackages", "openbgpdneighbors", "config"),
    fields=OPENBGPD_NEIGHBOR_FIELDS,
    key=peer_key("neighbor"),
    describe=partial(describe_entry, topic="neighbour"),
    risks=only_deletion,
    is_routine=only_nodes_change,
    controller_mark=lambda row: f"kpc-{tree.text(row, 'neighbor')}",
)
# By the name that the setting `bgp-implementation` takes: the kind of entry, and its field for the address.
NEIGHBORS = {"frr": (FRR_NEIGHBOR, "peer"), "openbgp": (OPENBGPD_NEIGHBOR, "neighbor")}
