"""Suggestions for a misspelt name."""

import pytest

from renderer.errors import closest


@pytest.mark.parametrize("number", [20, 1000])
def test_the_closest_name_is_found_among_few_or_many(number):
    """In any case and any order, and none if nothing is alike."""
    known = [f"Team-{n % 7}/service-{n}" for n in range(number)]
    for names in (known, known[::-1]):
        assert closest("team-3/SERVCE-17", names) == "Team-3/service-17"
        assert closest("apps/database", names) is None
