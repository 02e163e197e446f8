"""What `pfgitops forge` does alike on the real Gitea and on the mocks of GitHub and GitLab."""

import pytest

from renderer.forge.api import ForgeError
from renderer.forge.connect import connect
from tests.forge.conftest import BRANCH

MARKED = "<!-- pfgitops refresh -->\nMine"


def test_one_request_is_kept_withdrawn_and_merged_beside_a_forks(site, monkeypatch):
    """A closed request is not reused, and a merge that the forge refuses is not left scheduled."""
    repo, base = site.repo, site.head("main")
    site.open_from_fork(MARKED)
    assert "Opened" in site.refresh(2).out
    assert "Closed" in site.refresh(1).out
    assert not site.head()

    site.protect(on=True)
    refused = site.refresh(3, "--merge")
    first = site.head()
    assert "request 3 open: the forge did not merge it" in refused.out
    assert "approv" in refused.err
    site.protect(on=False)
    assert "Updated" in site.refresh(4).out
    assert f"moved on from {first[:12]}" in site.forge("merge", "--commit", first).out
    with monkeypatch.context() as inside:
        inside.chdir(repo.path)
        for name, value in site.env.items():
            inside.setenv(name, value)
        with pytest.raises(ForgeError) as moved:
            connect().merge_request(3, first)
        if hasattr(site, "gitea"):
            assert len(list(connect().api.pages(f"repos/{site.name}/pulls", state="all", limit=2))) == 3
    assert moved.value.status in (405, 409)
    assert site.head("main") == base

    assert "Merged" in site.forge("merge").out
    states, bodies = zip(*site.requests(), strict=True)
    assert (states, bodies[0]) == (("open", "closed", "merged"), MARKED)
    assert "Routine change" in bodies[2]
    assert "192.0.2.4" in bodies[2]
    assert (repo.git("rev-parse", "HEAD"), repo.git("diff", "--cached")) == (base, "")
    repo.git("fetch", "-q")
    assert repo.git("diff", "origin/main") == ""


def test_a_persons_request_and_comments_are_left_alone(site):
    """Even with our markers. Ours is one comment, found past the first page. A status reaches its commit."""
    theirs = site.push_by_hand(BRANCH)
    number = site.open_by_hand(BRANCH, MARKED)
    assert "is not this refresh's. Merge or close it." in site.refresh(2, code=1).err
    assert site.refresh(1).out == "Nothing to propose.\n"
    assert "Nothing was merged" in site.forge("merge").out
    assert (site.requests(), site.head()) == ([("open", MARKED)], theirs)

    others = ["<!-- pfgitops review -->\nQuoted", "Looks fine"]
    for text in others:
        site.comment_by_hand(number, text)
    said = [site.forge("comment", "-", "--number", number, stdin=text).out for text in ("One", "Two ✓", "Two ✓")]
    assert [line.split()[0] for line in said] == ["Commented", "Updated", "The"]
    assert site.comments(number) == [*others, "<!-- pfgitops review -->\nTwo ✓"]

    for state in ("pending", "pending", "failure"):
        site.forge("status", state, "--context", "edge", "--description", "long\n" * 99)
    assert site.statuses(site.head("main"))[-1] in (("edge", "failure"), ("edge", "failed"))
