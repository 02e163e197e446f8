"""A few random firewalls. `python -m tests.differential` runs any number."""

import contextlib
from collections import Counter

import pytest

from renderer.services.filter.traffic.site import Site
from tests.differential.compare import Trial
from tests.differential.wire import Wire
from tests.lab import require


@pytest.fixture
def wire(network, tmp_path):
    require("haproxy")
    with contextlib.closing(Wire(network, tmp_path)) as made:
        yield made


def test_what_gets_through_is_listed_and_what_is_certain_gets_through(wire, repo):
    counts = Counter()
    for seed in range(12):
        trial = Trial(seed, wire, repo)
        assert trial.faults == [], f"python -m tests.differential --seed {seed} --firewalls 1"
        counts += trial.counts

    assert min(counts[f"{what} {end}"] for what in ("packets", "requests") for end in ("passed", "stopped")) > 100
    assert counts["promised"] > counts["packets passed"] / 2


def test_a_faulty_analysis_is_caught_both_ways(wire, repo, monkeypatch):
    """Without `not`, rules pass and block the wrong addresses."""
    addresses = Site.addresses

    def without_negation(site, side, family):
        return addresses(site, {name: value for name, value in side.items() if name != "not"}, family)

    monkeypatch.setattr(Site, "addresses", without_negation)

    faults = [fault for seed in range(2) for fault in Trial(seed, wire, repo).faults]
    assert {fault.partition(":")[0] for fault in faults} == {"not listed", "listed as certain"}
