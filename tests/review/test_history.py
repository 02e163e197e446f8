"""Changes that look like node churn, but are never routine."""

import pytest

from tests.objects import backend, declared, lookup, node, service
from tests.pusher.samples import host
from tests.review.samples import compare, document, pool, put, server, texts
from tests.review.test_terms import members, peers
from tests.support import EMPTY_FIREWALL, ConfigFile

DNS = {"plugins": {"pfsense-dns-services": {"enabled": True}}}
POLICY = {"policy": {"infra*": {"trusted": True}}}


@pytest.fixture(params=["diff", "plan"])
def review(request, repo, tmp_path):
    """Commit and apply every state but the last, and give the class and the risks of that one."""
    repo.target = ConfigFile(tmp_path / "config.xml", EMPTY_FIREWALL)

    def run(*states, settings=None):
        for objects in states[:-1]:
            repo.publish(*objects, settings=settings)
        repo.run("apply")
        repo.publish(*states[-1], settings=settings)
        shown = document(repo, *(("diff", "HEAD~1", "HEAD") if request.param == "diff" else ("plan",)))
        return shown["class"], texts(shown["attention"])

    return run


def named(name, number):
    return service(name, f"192.0.2.{number}", annotations={"dns.pfsense.org/hostname": "sso.example.com"})


def alias(**choice):
    return declared({"type": "firewall-alias", "name": "public_web", **choice}, name="infra/edge")


def exposed(name, number):
    return service(name, f"192.0.2.{number}", labels={"expose": "wan"})


def nodes(*numbers):
    edge = declared(backend("web", {"type": "node-pool", "port": 80}))
    return [edge, *(node(f"n{number}", f"192.0.2.{number}") for number in numbers)]


def test_a_name_that_passes_to_another_object(review):
    """Only its address changes on the firewall."""
    assert review([named("infra/sso", 10)], [named("team/app", 66)], settings=DNS) == (
        "review",
        ["host override sso.example.com now comes from Service team/app, not Service infra/sso"],
    )


def test_a_lookup_that_names_another_service(review):
    """The two Services have the same port."""
    services = service("apps/a", "192.0.2.10"), service("apps/b", "192.0.2.66")
    states = ([declared(backend("web", lookup(name))), *services] for name in ("apps/a", "apps/b"))
    assert review(*states) == ("review", ["backend web now comes from Service apps/b, not Service apps/a"])


def test_an_alias_that_names_another_service(review):
    """An alias's sources do not list its Services."""
    services = service("infra/a", "192.0.2.10"), service("infra/b", "192.0.2.66")
    states = ([alias(serviceName=name), *services] for name in "ab")
    assert review(*states) == ("review", ["firewall alias public_web now holds Service infra/b, not Service infra/a"])


@pytest.mark.parametrize(
    ("namespace", "settings", "expected"),
    [
        ("team", POLICY, ("review", ["firewall alias public_web is joined by a tenant: Service team/b"])),
        ("infra-2", POLICY, ("routine", [])),
        ("team", {}, ("routine", [])),
    ],
)
def test_a_service_that_joins_an_alias(review, namespace, settings, expected):
    """Only a tenant's needs a person, and without a policy there are no tenants."""
    before = [alias(serviceLabelSelector="expose=wan"), exposed("infra/a", 10)]
    assert review(before, [*before, exposed(f"{namespace}/b", 66)], settings=settings) == expected


def test_a_lost_source_is_not_merged_along_with_a_routine_change(repo):
    """Alone it changes nothing. Merged unseen, it would let the remaining object move the name as a routine change."""
    settings = {"plugins": DNS["plugins"] | {"haproxy-declarative": {"enabled": True}}}
    repo.publish(*nodes(1), named("infra/sso", 10), named("team/app", 10), settings=settings)
    repo.render(*nodes(1), named("team/app", 10), settings=settings)
    assert document(repo)["class"] == "none"
    repo.render(*nodes(1, 2), named("team/app", 10), settings=settings)
    assert texts(document(repo)["attention"]) == [
        "host override sso.example.com no longer comes from Service infra/sso"
    ]


@pytest.mark.parametrize(
    ("before", "after", "risk"),
    [
        (
            [pool(*(server(f"s{n}", f"192.0.2.{n}") for n in (1, 2, 3)))],
            [pool(*(server(f"s{n}", f"192.0.2.{n}") for n in (1, 8, 9)))],
            "backend web loses 2 of its 3 servers",
        ),
        ([members("192.0.2.1", "192.0.2.2", "192.0.2.3")], [members("192.0.2.1")], "loses 2 of its 3 members"),
        ([host("a", "192.0.2.1,192.0.2.2,192.0.2.3")], [host("a", "192.0.2.1")], "loses 2 of its 3 addresses"),
        (peers(1, 2, 3), peers(1), "BGP loses 2 of its 3 neighbours"),
    ],
)
def test_a_pool_that_loses_more_than_half(repo, before, after, risk):
    """That holds for every kind of pool."""
    shown = compare(repo, before, after)
    assert (shown["class"], texts(shown["attention"])[-1].endswith(risk)) == ("review", True)


@pytest.mark.parametrize(
    "states",
    [
        [(1, 2), (1, 2, 3), (1, 2)],
        [(1, 2), (1, 2, 3), (1, 2), (1, 2, 3, 4)],
        [(1, 2, 3), (1, 2, 4), (1, 2, 5), (1, 2, 3)],
    ],
    ids=["back at once", "a revert proposed again with more", "round three addresses"],
)
def test_a_change_that_undoes_a_recent_commit(review, repo, states):
    """The line names the commit."""
    verdict, (risk,) = review(*(nodes(*numbers) for numbers in states))
    undone = repo.git("rev-parse", "HEAD~2" if len(states[0]) == 3 else "HEAD~1")
    assert (verdict, f"backend web undoes its change in commit {undone[:12]}" in risk) == ("review", True)


@pytest.mark.parametrize(
    "states",
    [
        [(1, 2, 3, 4), (1, 2)],
        [(1, 2), (1, 2, 3), (2, 3), (2, 3, 4), (3, 4)],
        [(1, 2), (1, 2, 3), (1, 2, 4)],
        [(1, 2), (1, 2, 3, 4), (1, 2, 3)],
        [(1, 2, 3), *((1, 2, number) for number in range(4, 10)), (1, 2, 3)],
    ],
    ids=["half leave", "rolling", "the newest is replaced", "one of two new ones leaves", "back after six commits"],
)
def test_node_churn_stays_routine(review, states):
    """Nodes that come and go undo nothing."""
    assert review(*(nodes(*numbers) for numbers in states)) == ("routine", [])


@pytest.mark.parametrize(("joined", "expected"), [((3,), "review"), ((3, 4), "routine")])
def test_a_neighbour_that_leaves_again(repo, joined, expected):
    """That undoes the commit that added it only if all that came with it go too."""
    put(repo, peers(1, 2))
    repo.commit()
    assert compare(repo, peers(1, 2, *joined), peers(1, 2, *joined[1:]))["class"] == expected


def test_a_shallow_clone_is_warned_of(repo, tmp_path):
    """It cannot show what a change undoes."""
    for numbers in ((1, 2), (1, 2, 3), (1, 2, 3, 4)):
        repo.publish(*nodes(*numbers))
    assert repo.run("diff", "HEAD~1", "HEAD").err == ""
    repo.git("clone", "-q", "--depth=2", repo.path.as_uri(), str(tmp_path / "shallow"))
    repo.path = tmp_path / "shallow"
    assert "fetch-depth: 0" in repo.run("diff", "HEAD~1", "HEAD").err
