"""What a plan is asked to do, and which guards are waived."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from renderer.fragments.git import Commit
from renderer.fragments.reader import Fragments
from renderer.pusher.planning.options import PlanOptions

SKIP_VARIABLE = "PFGITOPS_SKIP"


@dataclass(frozen=True)
class PlanRequest:
    """The fragments to bring a firewall to. `commit` is None for a folder that is not in git."""

    fragments: Fragments
    commit: Commit | None
    options: PlanOptions = field(default_factory=PlanOptions)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
