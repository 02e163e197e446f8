"""Routes that depend on more than one frontend, and the objects that the review names for them."""

import pytest

from tests.objects import backend, declared, frontend
from tests.pusher.samples import config_with, hand_frontend
from tests.review.samples import SETTINGS, acl, document, edge, routed, texts, use
from tests.support import ConfigFile


def shared(name, host, pool, acl_name="host", parent="www"):
    rules = {"ha_acls": [acl(acl_name, "host_matches", host)], "a_actionitems": [use(pool, acl_name)]}
    definition = {"name": name, "status": "active", "secondary": True, "primary_frontend": parent, **rules}
    return declared({"type": "frontend", "definition": definition}, name=f"apps/{name}")


ADMIN = shared("a", "admin.example.com", "api")


def test_one_acl_name_with_two_meanings(repo):
    """`render` warns, and the review promises no route, since the first frontend takes both hosts."""
    repo.publish(edge(), ADMIN)
    warnings = repo.render(edge(), ADMIN, shared("b", "shop.example.com", "web")).err
    assert "ConfigMap apps/b: resources[0]: the frontend 'a' under 'www' defines the ACL 'host' differently" in warnings
    shown = document(repo)
    assert texts(shown["attention"])[0] == "the frontends a, b define the ACL host differently, and HAProxy joins them"
    assert sorted(text.partition(":")[0] for text in texts(shown["statements"])) == [
        "admin.example.com on www may go to backend web",
        "shop.example.com on www may go to backend api",
        "shop.example.com on www may go to backend web",
    ]
    assert "  backend api" in repo.run("explain", "http://shop.example.com/").out


@pytest.mark.parametrize(
    "other", [shared("b", "admin.example.com", "api"), shared("b", "shop.example.com", "web", parent="other")]
)
def test_the_same_meaning_or_another_parent_is_harmless(repo, other):
    """Nothing is joined."""
    repo.publish(edge(), ADMIN)
    assert repo.render(edge(), ADMIN, other, declared(frontend("other", port=81), name="apps/other")).err == ""
    assert "acl" not in [risk["topic"] for risk in document(repo)["attention"]]


def test_an_acl_name_of_a_hand_made_frontend(repo, tmp_path):
    """Only the plan can see it."""
    row = "<item><name>host</name><expression>host_matches</expression><value>nas.example.com</value></item>"
    parent = hand_frontend("www").replace("<status>", f"<ha_acls>{row}</ha_acls><status>")
    repo.target = ConfigFile(tmp_path / "config.xml", config_with(frontends=parent))
    repo.publish(declared(backend("api", "192.0.2.21:80")), ADMIN)
    result = repo.run("plan")
    assert "haproxy/frontends/a: ha_acls: the frontend 'www' under 'www' defines the ACL 'host'" in result.err
    assert "nas.example.com on www may go to backend api" in result.out


def test_a_route_that_another_frontend_has_too(repo):
    """The ACLs have names of their own, but the order of the frontends still decides."""
    repo.publish(edge(), ADMIN)
    repo.render(edge(), ADMIN, shared("b", "admin.example.com", "web", "mine"))
    (statement,) = texts(document(repo)["statements"])
    assert statement.startswith("admin.example.com on www may go to backend web")


def test_a_new_host_names_only_the_objects_that_mention_it(repo):
    """The wildcard's frontend has a row for the host too, for the paths that the host's own rules leave."""
    repo.publish(edge(), settings=SETTINGS)
    shop = routed("apps/shop", "web", "shop.example.com"), routed("apps/shop-api", "api", "shop.example.com/api")
    repo.render(edge(), routed("apps/any", "web", "*.example.com"), *shop, settings=SETTINGS)
    assert {risk["text"]: sorted(risk["sources"]) for risk in document(repo)["attention"]} == {
        "new host *.example.com on www": ["Ingress apps/any"],
        "new host shop.example.com on www": ["Ingress apps/shop", "Ingress apps/shop-api"],
    }


@pytest.mark.parametrize(("rule", "taken"), [("/admin", "/admin"), ("/", "every path")])
def test_a_rule_with_no_host_deserves_a_look(repo, rule, taken):
    """It is listed when it comes, and not again when another host narrows it."""
    repo.publish(edge(), settings=SETTINGS)
    objects = edge(), routed("apps/any", "api", rule)
    repo.render(*objects, settings=SETTINGS)
    expected = f"a rule with no host takes {taken} on every host of www, for backend api"
    assert texts(document(repo)["attention"]) == [expected]
    repo.commit()
    repo.render(*objects, routed("apps/shop", "web", "shop.example.com"), settings=SETTINGS)
    assert texts(document(repo)["attention"]) == ["new host shop.example.com on www"]
