"""What a plan is asked to do, and which guards are waived."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from renderer.fragments.git import Commit
from renderer.fragments.reader import Fragments


@dataclass(frozen=True)
class Options:
    """The flags of `plan` and `apply`."""

    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    take_over: tuple[str, ...] = ()
    expect: tuple[str, ...] = ()
    adopt: bool = False
    allow_deletes: bool = False
    overwrite_drift: bool = False
    allow_older: bool = False
    allow_pending: bool = False


@dataclass(frozen=True)
class PlanRequest:
    """The fragments to bring a firewall to. `commit` is None for a folder that is not in git."""

    fragments: Fragments
    commit: Commit | None
    options: Options = field(default_factory=Options)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
