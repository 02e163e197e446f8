"""Migrations from the firewall and the state that the controller left in each recording."""

import json

import pytest

from renderer.cluster import live
from renderer.fragments.folder import read_folder
from renderer.fragments.reader import read_fragments
from renderer.pusher.ledger import read_ledger
from tests.migration.recordings import (
    CASES,
    claims,
    migrate,
    move_over,
    parsed,
    recorded_firewall,
    recorded_inputs,
    repaired_inputs,
    rows,
)
from tests.support import FIXTURES, ROOT, ConfigFile


def both(kind, *names):
    """Entries in both DNS services."""
    suffix = "_ipv4" if kind == "hosts" else ""
    return {entry for name in names for entry in (f"unbound/{kind}/{name}", f"dnsmasq/{kind}/{name}{suffix}")}


def frontends(*names):
    return {f"haproxy/frontends/{name}" for name in names}


# Where the controller is wrong: the entries that only it makes, and those that only pfgitops makes.
CORRECTIONS = {
    "dns-aliases": (both("aliases", "", "*.apps.example.com"), both("aliases", "sni.example.com")),
    "dns-ingresses-edge-cases": (both("hosts", "", "*.apps.example.com", "unlabelled.example.com"), set()),
    "dns-services-edge-cases": (
        both("hosts", "", "short"),
        both("hosts", "ok.example.com") | {"dnsmasq/hosts/dual.example.com_ipv6"},
    ),
    "ingress-annotations": (
        set(),
        frontends("absent-apps-several-demo", "http-80-apps-enabled-yes-demo", "http-80-apps-missing-backend-demo"),
    ),
    "ingress-edge-cases": (frontends("http-80-apps-bad-template-demo"), frontends("http-80-apps-x-web-demo-a5a0fc")),
    "metallb-edge-cases": ({"frr/neighbors/", "frr/neighbors/2001:db8::14"}, {"frr/neighbors/192.0.2.14"}),
}
# What migrate asks each case's user to correct, with --config-xml.
EDITS = {
    "declarative-edge-cases": ["apps/internal is a ClusterIP", "apps/absent does not exist", "has no TCP port '81'"],
    "declarative-frontends": ["it uses the backend 'absent', which does not exist"],
    "dns-aliases": ["its parent 'absent.example.com' is not a unbound host override"],
    "dns-ingresses-edge-cases": ["would delete all that this owner has: 6 entries"],
    "ingress-annotations": ["its parent 'absent' does not exist", "the backend 'absent', which does not exist"],
    "ingress-edge-cases": ["is not valid JSON"],
    "metallb-edge-cases": ["the peer group 'metallb' does not exist"],
}
NO_LONGER_SERVED = ("declarative-edge-cases", "dns-ingresses-edge-cases")


def written_by_the_controller(case):
    before = rows(parsed((FIXTURES / "controller" / case / "before.xml").read_text()))
    return {name for name, found in rows(parsed(recorded_firewall(case))).items() if before.get(name) != found}


def rendered(repo):
    entries = read_fragments(read_folder(repo.path / "rendered"), "rendered").entries
    return {f"{entry.kind.folder}/{entry.key}" for entry in entries.values()}


def take_over(repo, case):
    """Apply, and check that the controller's entries are ours or gone, and that no other has changed."""
    before, theirs = rows(repo.target.config()), written_by_the_controller(case)

    result = repo.apply(*["--allow-deletes"] * (case in NO_LONGER_SERVED))

    config, ours = repo.target.config(), rendered(repo)
    after = rows(config)
    headings = (line for line in result.out.splitlines() if line.startswith(("+ ", "~ ", "- ", "= ")))
    assert sum("taken over from the controller" in line for line in headings) == len(theirs)
    assert {"/".join(slot) for slot in read_ledger(config)["demo"].entries} == ours
    assert {name: after[name] for name in after.keys() - ours} == {
        name: before[name] for name in before.keys() - theirs
    }
    assert all(len(after[name]) == 1 for name in ours)
    assert "kpc" not in json.dumps(after)
    return result


@pytest.mark.parametrize("case", CASES)
def test_the_first_apply_takes_over(case, repo, tmp_path):
    """After the edits that migrate asks for, an apply without --adopt takes over just what the controller wrote."""
    repo.target = ConfigFile(tmp_path / "config.xml", recorded_firewall(case))
    flags = "--config-xml", repo.target.config_path

    asked = migrate(repo, *recorded_inputs(case), flags=(*flags, "--config", tmp_path / "trial" / "pfgitops.yaml")).out
    move_over(repo, *repaired_inputs(case), flags=flags)

    assert [edit for edit in EDITS.get(case, ["What you must do: nothing was found"]) if edit not in asked] == []
    take_over(repo, case)


@pytest.mark.parametrize("case", ["dns-aliases", "dns-services-edge-cases", "metallb-edge-cases"])
def test_the_first_apply_on_the_lab(case, repo, make_firewall):
    """The same takeover is one write on a running firewall, with settings learnt from the state alone."""
    repo.target = make_firewall(recorded_firewall(case))
    move_over(repo, *repaired_inputs(case))

    assert take_over(repo, case).cost[:2] == (2, 1)
    if case == "dns-aliases":
        assert repo.target.resolve("www.example.com", "A", "unbound") == ["203.0.113.1"]


@pytest.mark.parametrize("case", CASES)
def test_names_are_the_controllers(case, repo):
    """A golden case gives the names that the controller gave, but for the listed corrections."""
    repo.copy(f"golden/controller-{case}")
    if case.startswith("declarative"):  # an error leaves out the whole ConfigMap
        repo.write("cluster.yaml", *repaired_inputs(case))

    repo.run("render", "-f", "cluster.yaml", "--keep-going")

    theirs, ours = written_by_the_controller(case), rendered(repo)
    assert (theirs - ours, ours - theirs) == CORRECTIONS.get(case, (set(), set()))


def test_plain_text_is_encoded(repo, tmp_path):
    """The plain `advanced` that the controller stored shows in the plan, and is replaced by base64."""
    repo.target = ConfigFile(tmp_path / "config.xml", recorded_firewall("declarative-frontends"))
    move_over(repo, *repaired_inputs("declarative-frontends"))

    assert "advanced: (not base64) option tcplog -> option tcplog" in repo.apply().out
    assert rows(repo.target.config())["haproxy/frontends/scalars"][0]["advanced"] == "b3B0aW9uIHRjcGxvZwo="


def test_the_real_api_gives_what_the_files_give(repo, cluster, monkeypatch, tmp_path):
    """With the shipped RBAC and no -f, migrate finds both ConfigMaps across pages, and the apply takes over."""
    monkeypatch.setattr(live, "PAGE_SIZE", 1)
    cluster.apply((FIXTURES / "golden" / "controller-ingress-https" / "cluster.yaml").read_text())
    cluster.apply(recorded_inputs("ingress-https")[-1:])
    cluster.grant((ROOT / "templates/init/common/rbac.yaml").read_text())
    repo.target = ConfigFile(tmp_path / "config.xml", recorded_firewall("ingress-https"))

    result = repo.run("migrate", "--kubeconfig", cluster.reader_kubeconfig)
    repo.run("render", "--live", "--kubeconfig", cluster.reader_kubeconfig)
    repo.commit()
    migrate(repo, *recorded_inputs("ingress-https"), flags=("--config", "files/pfgitops.yaml"))

    assert "Ingress apps/wildcard: *.my-apps.example.com" in result.out
    assert repo.read("pfgitops.yaml") == repo.read("files/pfgitops.yaml")
    assert claims(repo) == claims(repo, "files/rendered")
    take_over(repo, "ingress-https")
