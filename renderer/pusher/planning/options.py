"""The options of a plan. The command line loads this for `--help`, so it imports nothing heavy."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class PlanOptions:
    """The flags of `plan` and `apply` that narrow the plan, supply its Secrets or waive a guard."""

    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    take_over: tuple[str, ...] = ()
    expect: tuple[str, ...] = ()
    secrets_dir: Path | None = None
    adopt: bool = False
    allow_deletes: bool = False
    overwrite_drift: bool = False
    allow_older: bool = False
    allow_pending: bool = False
    allow_exposure: bool = False
