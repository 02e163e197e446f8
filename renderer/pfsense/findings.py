"""A broken reference."""

import dataclasses

from renderer.pfsense.kinds import Kind


@dataclasses.dataclass(frozen=True)
class Fault:
    """What is wrong with one field of an entry, and what its owner can do about it."""

    kind: Kind
    key: str
    field: str
    problem: str
    fix: str = dataclasses.field(compare=False)
