"""`plan --format`: the same writers, with what only a plan has."""

import json
import re
from dataclasses import replace

import pytest

from renderer.pfsense.changes import Report
from renderer.review.build import build_review
from renderer.review.formats import format_reviews
from tests.pusher.samples import LIVED_IN, neighbour
from tests.review.samples import acl, child, compact, document, pool, primary, put, server, texts, use
from tests.support import ConfigFile


@pytest.fixture(autouse=True)
def lived_in(repo, tmp_path):
    repo.target = ConfigFile(tmp_path / "config.xml", LIVED_IN)


def test_the_digest_is_the_one_that_apply_expects(repo):
    """The document names its firewall, and after the apply its class is none."""
    put(repo, [pool(server("s1", "192.0.2.11")), primary(), compact("a")])
    repo.commit()
    shown = document(repo, "plan")
    assert (shown["firewall"], shown["refusals"], shown["errors"]) == (str(repo.target.config_path), [], [])
    assert shown["statements"][0]["sources"] == ["Ingress apps/a"]
    repo.apply("--expect", shown["digest"])
    assert document(repo, "plan")["class"] == "none"


def test_a_refusal_is_in_the_document(repo):
    """Standard output stays valid JSON, and the exit code is still 4."""
    put(repo, [pool(server("s1", "192.0.2.11"), name="nas")])
    shown = document(repo, "plan", code=4)
    assert (shown["class"], texts(shown["attention"])) == (
        "review",
        ["backend nas was made by hand, and would become ours"],
    )
    assert shown["refusals"][0].startswith("haproxy/backends/nas: was made by hand. Use --adopt")
    text = repo.run("plan", "--format", "markdown", code=4).out
    assert re.search(r"Cannot be applied:\*\* 1 refusal.*What stops this plan.*frontend home", text, re.DOTALL)


def test_an_error_is_in_the_document(repo):
    """A broken reference is listed apart from what a flag can override."""
    put(repo, [child("c", [], [])])
    assert "its parent 'www' does not exist" in document(repo, "plan", code=1)["errors"][0]


def test_a_plan_with_an_error_does_not_say_that_all_is_well(repo):
    put(repo, [])
    assert repo.run("plan", "--skip", "nope", code=1).out == "No plan, because of the errors.\n"


def test_an_adoption_is_told(repo):
    """An entry that only enters the ledger has a statement and no fields."""
    put(repo, [pool(server("s1", "192.0.2.10", "8080"), name="nas", check_type="none")])
    text = repo.run("plan", "--adopt", "--format", "markdown").out
    assert re.search(r"backend `nas` is recorded as ours.*# no field differs", text, re.DOTALL)


def test_a_hand_made_neighbour_does_not_count_among_the_others(repo):
    """So a plan has the class that the pull request had."""
    put(repo, [neighbour("192.0.2.11")])
    repo.commit()
    repo.apply()
    put(repo, [neighbour("192.0.2.11"), neighbour("192.0.2.12")])
    assert document(repo, "plan")["class"] == "routine"


def test_several_firewalls_are_one_document():
    """The class is the gravest, and each format names each firewall."""
    idle = build_review(Report([], [], "edge-a", "aa"), None)
    restarting = replace(build_review(Report([], ["haproxy"], "edge-b", "bb"), None), refusals=["x" * 300] * 500)
    shown = json.loads(format_reviews([idle, restarting], "json"))
    assert (shown["version"], shown["class"]) == (1, "review")
    assert [(review["firewall"], review["class"]) for review in shown["firewalls"]] == [
        ("edge-a", "none"),
        ("edge-b", "review"),
    ]
    assert re.search(
        r"Firewall edge-a.*No changes.*Firewall edge-b.*Digest: bb",
        format_reviews([idle, restarting], "text"),
        re.DOTALL,
    )
    text = format_reviews([idle, *[restarting] * 100], "markdown")
    assert (len(text) < 65_000, text.count("500 refusals"), "## No changes on `edge-a`" in text) == (True, 100, True)


def test_a_host_that_the_firewall_already_serves_is_not_new(repo):
    """A second frontend for it is a new route alone."""
    standing = [pool(server("s1", "192.0.2.11")), primary(), compact("a")]
    put(repo, standing)
    repo.commit()
    repo.apply()
    put(repo, [*standing, child("c", [acl("x", "host_matches", "a.example.com b.lan")], [use("web", "x")])])
    assert texts(document(repo, "plan")["attention"]) == ["new host b.lan on www"]


def test_a_long_refusal_keeps_its_flag():
    """The way past a guard is at the end of its message."""
    refused = replace(build_review(Report([], ["haproxy"]), None), refusals=["name, " * 100 + "Use --allow-deletes."])
    assert "Use --allow-deletes." in format_reviews([refused], "markdown")
