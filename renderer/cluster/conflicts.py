"""Which of two objects wins when both want one name, route or listener."""

from typing import NamedTuple

_ADVANTAGES = {
    "is_tenant": "its namespace is trusted",
    "is_cluster_only": "it has a manifest in git",
    "created": "it is older",
}


class ConflictOrder(NamedTuple):
    """A sort key that puts the winner first. The first field that differs decides."""

    is_tenant: bool
    is_cluster_only: bool
    created: str
    namespace: str
    name: str
    kind: str

    def advantage_over(self, loser: "ConflictOrder") -> str:
        """Why this comes before another, as a clause."""
        reasons = (reason for field, reason in _ADVANTAGES.items() if getattr(self, field) != getattr(loser, field))
        return next(reasons, "its name sorts first")
