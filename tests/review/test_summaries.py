"""Many entries that read as one change."""

import re

import pytest

from tests.objects import backend, declared, frontend, ingress
from tests.review.samples import document, proxy_settings
from tests.support import FACTORY, ConfigFile

APPS = [ingress(f"app{n}", f"app{n}.example.com") for n in range(4)]


def site(parent, apps=APPS, compact=False, **definition):
    edge = declared(backend("web", "192.0.2.11:30080"), frontend(parent, **definition))
    return [edge, *apps], proxy_settings(defaultFrontend=parent, compact=compact)


def shown(repo, before, after):
    repo.publish(*before[0], settings=before[1])
    repo.render(*after[0], settings=after[1])
    return repo.run("diff", "HEAD").out


@pytest.mark.parametrize(("compact", "followers"), [(False, "4 shared frontends"), (True, "1 shared frontend")])
def test_a_renamed_parent_is_one_line_but_json_has_every_entry(repo, compact, followers):
    text = shown(repo, site("www", compact=compact), site("edge", compact=compact))
    words = f"with the same listeners and rules, and takes {followers} with it"
    assert text.splitlines()[2:] == [
        "Class: review.",
        "",
        "Deserves a look:",
        f"  ! frontend www is renamed edge, {words}  (ConfigMap apps/edge)",
    ]
    markdown = repo.run("diff", "HEAD", "--format", "markdown").out
    assert (f"frontend `www` is renamed `edge`, {words}" in markdown, "app1" in markdown) == (True, False)
    assert len(document(repo)["entries"]) == (4 if compact else 10)


def test_a_rename_hides_no_other_change_and_undoes_no_commit(repo):
    repo.publish(*site("www", APPS[3:])[0], settings=site("www")[1])
    text = shown(repo, site("www"), site("edge", [*APPS[:3], ingress("app3", "bank.example.com")]))
    assert ("takes 3 shared frontends" in text, "new host bank.example.com on edge" in text) == (True, True)
    assert ("app1" in text, "flapping" in text) == (False, False)


def test_a_parent_that_changes_as_well_is_no_rename(repo):
    text = shown(repo, site("www"), site("edge", forwardfor=True))
    assert ("renamed" in text, "new host app1.example.com on edge" in text) == (False, True)


def test_entries_that_undo_one_commit_share_a_line(repo):
    repo.publish(*site("www", [])[0], settings=site("www")[1])
    text = shown(repo, site("www"), site("www", []))
    assert (text.count("flapping"), "4 entries undo commit" in text) == (1, True)
    assert [risk["topic"] for risk in document(repo)["attention"]].count("undo") == 4


def test_the_rule_of_a_renamed_parent_is_renamed_with_it(repo, tmp_path):
    """Its connections are still allowed, so the plan does not say how to end them."""
    repo.target = ConfigFile(tmp_path / "config.xml", FACTORY)
    repo.publish(declared(frontend("www") | {"allowFrom": ["any"]}))
    repo.run("apply")
    repo.render(declared(frontend("edge") | {"allowFrom": ["any"]}))
    for result in (repo.run("diff", "HEAD"), repo.run("plan", "--allow-deletes")):
        rule, parent = result.out.partition("Deserves a look:\n")[2].splitlines()
        assert re.match(r"  ! firewall rule www\S+ is renamed edge\S+, and still passes TCP on wan from any", rule)
        assert ("frontend www is renamed edge" in parent, "outlive" in result.err) == (True, False)


def test_a_renamed_rule_hides_neither_an_edit_nor_what_its_new_place_opens(repo):
    block = {"type": "firewall-rule", "name": "no", "interface": "wan", "action": "block"}
    allow = block | {"name": "old", "action": "pass", "protocol": "tcp", "to": "192.0.2.5", "port": 22}
    repo.publish(declared(block, allow))
    repo.render(declared(allow | {"name": "new"}, block))
    assert "+ 192.0.2.5 becomes reachable from the internet" in repo.run("diff", "HEAD").out
    repo.render(declared(block, allow | {"name": "new", "port": 23}))
    assert "renamed" not in repo.run("diff", "HEAD").out
