"""The assertions that come and go. Each deserves a look."""

from collections.abc import Iterator, Sequence

from renderer.exposure.assertions import Assertion
from renderer.fragments import layout
from renderer.pfsense.findings import Statement


def assertion_changes(before: Sequence[Assertion], after: Sequence[Assertion]) -> Iterator[Statement]:
    """One that is edited is removed and added, so that a reviewer sees both texts."""
    for verb, these, others in (("removed", before, set(after)), ("added", after, set(before))):
        for assertion in these:
            if assertion not in others:
                yield Statement("assertion", f"the assertion {{}} is {verb}", (str(assertion),), layout.ASSERTIONS)
