"""The test firewall and the test control plane; see README.md."""

from tests.lab.cluster import Cluster
from tests.lab.firewall import FLAVOURS, Firewall
from tests.lab.programs import require

__all__ = ["FLAVOURS", "Cluster", "Firewall", "require"]
