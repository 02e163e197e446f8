"""Our rules keep their declared order, and nothing else moves: in a plan, in a file, and in the undo."""

import json
import random
import shutil
from copy import deepcopy
from dataclasses import replace

import pytest

from renderer.fragments.reader import Fragments
from renderer.fragments.writer import write_fragments
from renderer.pfsense import configxml, tree
from renderer.pfsense.dialect import PORTABLE
from renderer.pfsense.order import chained
from renderer.pusher.model import FirewallState, ServiceState
from renderer.pusher.planning.options import PlanOptions
from renderer.pusher.planning.plan import make_plan
from renderer.pusher.planning.release import ReleaseRequest, plan_release
from renderer.pusher.planning.request import PlanRequest
from renderer.pusher.targets.file import patched
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.services.filter.rules import names
from renderer.services.filter.rules.describe import linked_rule
from renderer.services.registry import SERVICES
from tests.objects import declared
from tests.pusher.applying.test_confirm import at_call, pass_deadline
from tests.pusher.samples import entry
from tests.pusher.targets.test_undo import undone

# A tab has a letter for each item: a-m are ours, n-z another owner's, A-Z made by hand, and digits separators.
INTERFACES = {
    "wan": {"enable": "", "if": "em0", "ipaddr": "198.51.100.2", "subnet": "24"},
    "lan": {"enable": "", "if": "em1", "ipaddr": "192.0.2.1", "subnet": "24"},
}


def row(letter, tab, kind=FIREWALL_RULE):
    port = str(5000 + ord(letter))
    ends = {"source": {"any": ""}, "destination": {"network": "wanip", "port": port}}
    own = {"type": "pass", "tracker": port} if kind is FIREWALL_RULE else {"target": "192.0.2.9", "local-port": port}
    return {"interface": tab, "ipprotocol": "inet", "protocol": "tcp", **ends, **own, "descr": letter}


def ours(letter, tab, kind=FIREWALL_RULE, owner="demo"):
    named = {"descr": names.described(letter, letter)} | (
        {names.LINK: names.link_for(letter)} if kind is PORT_FORWARD else {}
    )
    return entry(kind, **kind.marked(row(letter, tab, kind) | named, owner))


def its_rule(forward):
    own = {"tracker": names.tracker_for(forward.key), "descr": f"NAT {forward.record['descr']}"}
    return entry(FIREWALL_RULE, **linked_rule(forward.record) | own | {names.LINK: forward.record[names.LINK]})


def letter_of(stored):
    return names.without_name(stored["descr"])[0]


def spelt(config, tab="lan", kind=FIREWALL_RULE):
    """A tab as the GUI would show it."""
    section, is_rules = config.get(kind.path[0]), kind is FIREWALL_RULE
    letters = [letter_of(row) for row in tree.rows(section, "rule") if not is_rules or row["interface"] == tab]
    separators = (tree.get(section, "separator", *[tab] * is_rules) or {}).values()
    for separator in sorted(separators, key=lambda one: int(one["row"][0][2:]))[::-1]:
        letters.insert(int(separator["row"][0][2:]), separator["text"])
    return "".join(letters)


def save(config, tab, text, kind=FIREWALL_RULE):
    """Make a tab read so, as dragging and saving would. Its rows go last in the list."""
    section, is_rules = tree.make_section(config, kind.path[0]), kind is FIREWALL_RULE
    rows = tree.rows(section, "rule")
    known = {letter_of(one): one for one in rows if not is_rules or one["interface"] == tab}
    section["rule"] = [one for one in rows if is_rules and one["interface"] != tab]
    section["rule"] += [deepcopy(known.get(c)) or row(c, tab, kind) for c in text if not c.isdigit()]
    places = [(c, sum(not above.isdigit() for above in text[:i])) for i, c in enumerate(text) if c.isdigit()]
    separators = {f"sep{i}": {"row": [f"fr{n}"], "text": c} for i, (c, n) in enumerate(places)}
    if is_rules:
        tree.make_section(section, "separator")[tab] = separators
    else:
        section["separator"] = separators


class Firewall:
    def __init__(self, kind=FIREWALL_RULE, **tabs):
        self.kind, self.config = kind, {"version": "23.3", "interfaces": deepcopy(INTERFACES)}
        for tab, text in tabs.items():
            save(self.config, tab, text, kind)

    def plan(self, lan="", wan="", under="", owner="demo", entries=None, **options):
        tabs = {"lan": lan, "wan": wan}
        wanted = [ours(letter, tab, self.kind, owner) for tab, text in tabs.items() for letter in text]
        if self.kind is PORT_FORWARD:
            wanted += [its_rule(forward) for forward in wanted]
        entries = entries or chained(wanted, {"rules" if self.kind is FIREWALL_RULE else "forwards": under})
        fragments = Fragments(owner, {entry.name: entry for entry in entries})
        self.config = tree.as_reloaded(self.config)
        state = FirewallState(self.config, "", dict.fromkeys(SERVICES, ServiceState(installed=True)))
        return make_plan(PlanRequest(fragments, None, PlanOptions(allow_deletes=True, **options)), state, "")

    def apply(self, *args, **options):
        plan = self.plan(*args, **options)
        assert plan.obstacle() is None
        self.config = tree.as_reloaded(plan.transaction.after)
        assert self.plan(*args, **options).is_empty
        return plan


def only(text, test):
    return "".join(filter(test, text))


def others(text):
    return only(text, lambda letter: not "a" <= letter <= "m")


@pytest.mark.parametrize("kind", [FIREWALL_RULE, PORT_FORWARD], ids=["rules", "forwards"])
def test_any_history_keeps_the_order_and_is_undone_exactly(kind):
    """Hand-made rules have duplicates. A second undo changes nothing, and one after a GUI save keeps that save."""
    chance, cases, expected, concurrent = random.Random(13), [], [], []
    tabs = ["lan", "wan"] if kind is FIREWALL_RULE else ["lan"]
    for _ in range(15):
        start = {tab: [*chance.choices("ABC", k=chance.randrange(5)), *"123"[: chance.randint(1, 3)]] for tab in tabs}
        firewall = Firewall(kind, **{tab: chance.sample(items, len(items)) for tab, items in start.items()})
        firewall.apply("xy"[: chance.randrange(3)], owner="other", under=chance.choice(["", "1"]))
        under, declared = "", {}
        for _ in range(5):
            letters = chance.sample("abcdef", chance.randrange(6))
            cut = chance.randint(0, len(letters)) if "wan" in tabs else len(letters)
            declared = {"lan": "".join(letters[:cut]), "wan": "".join(letters[cut:])}
            under = chance.choice([under, under, "", "1"])
            before = tree.as_reloaded(firewall.config)
            firewall.apply(**declared, under=under)
            after = firewall.config
            data = patched(configxml.parse(PORTABLE.dump(before).encode(), "config.xml"), after)
            assert configxml.parse(data, "config.xml").config == after
            saved = deepcopy(after)
            for tab in reversed(tabs):
                was, now = spelt(before, tab, kind), spelt(after, tab, kind)
                assert others(now) == others(was)
                assert declared[tab] in only(now, str.isalpha)
                assert not (under and declared[tab]) or now.index("1") < now.index(declared[tab][0])
                save(saved, tab, f"Z{now}", kind)
            cases += [(before, after, after), (before, after, before)]
            expected += [(before, [])] * 2
            concurrent.append((before, after, saved))
    results = undone(*cases, *concurrent)
    assert results[: len(cases)] == expected
    for (before, _, _), (result, kept) in zip(concurrent, results[len(cases) :], strict=True):
        assert ([spelt(result, tab, kind) for tab in tabs], kept) == ([f"Z{spelt(before, t, kind)}" for t in tabs], [])


@pytest.mark.parametrize(
    ("saved", "wanted", "under", "expected", "outcome"),
    [
        ("A1B2abcC", "abcd", "", "A1B2abcdC", "add"),
        ("A1B2CabC", "abc", "", "A1B2CabcC", "drift"),
        ("A1B2abc", "cab", "", "A1B2cab", "move c"),
        ("A1B2abc", "abc", "1", "A1abcB2", "move abc"),
        ("A1B2ab3c", "adbec", "", "A1B2adbe3c", "add"),
        ("A1B2bac", "bac", "", "A1B2bac", "own"),
        ("A1B2bca", "abc", "", "A1B2abc", "drift"),
        ("A1B2aCbc", "abc", "", "A1B2Cabc", "drift"),
        ("A1abcB2", "abc", "", "A1B2abc", "drift"),
    ],
)
def test_a_move_in_git_is_a_change_and_one_on_the_firewall_is_drift(saved, wanted, under, expected, outcome):
    firewall = Firewall(lan="A1B2")
    firewall.apply("abc")
    assert spelt(firewall.config) == "A1B2abc"
    save(firewall.config, "lan", saved)
    assert bool(firewall.plan(wanted, under=under).refusals) == (outcome == "drift")
    report = firewall.apply(wanted, under=under, overwrite_drift=True).report
    assert (spelt(firewall.config), report.restarts) == (expected, [] if outcome == "own" else ["filter"])
    if outcome != "drift":
        assert "".join(change.key for change in report.changes if change.only_moves) == outcome.partition(" ")[2]


def test_a_rule_that_moves_with_the_one_above_says_so():
    firewall = Firewall(lan="A")
    firewall.apply("abc")
    save(firewall.config, "lan", "AabCc")
    plan = firewall.plan("abc")
    assert "b: is out of place, like the row above it" in str(plan.refusals[1])
    assert plan.report.changes[1].fields()[0].after == "below a, which moves"


def test_adopted_rules_stay_among_the_hand_made_ones():
    """New ones go as low as they can. Another declared order is a move, which the plan shows."""
    firewall = Firewall(lan="A1aBbC")
    a, b = (
        entry(FIREWALL_RULE, **stored | {"descr": names.described(FIREWALL_RULE.key(stored), stored["descr"])})
        for stored in (row("a", "lan"), row("b", "lan"))
    )
    assert any(change.move for change in firewall.plan(entries=chained([b, a]), adopt=True).report.changes)
    before = firewall.config
    assert firewall.apply(entries=chained([a, b]), adopt=True).report.restarts == []
    assert spelt(firewall.config) == "A1aBbC"
    assert undone((before, firewall.config, firewall.config)) == [(before, [])]
    firewall.apply(entries=chained([a, ours("c", "lan"), b, ours("d", "lan")]))
    assert spelt(firewall.config) == "A1aBcbCd"


def test_a_released_rule_is_no_drift_inside_the_block():
    firewall = Firewall(lan="A")
    state = replace(firewall.apply("abc").transaction.before, config=firewall.config)
    firewall.config = plan_release(
        ReleaseRequest(Fragments("demo", {}), ("filter/rules/b",)), state, ""
    ).transaction.after
    assert firewall.plan("ac").is_empty


def test_a_skipped_rule_stays_where_it_was_dragged():
    firewall = Firewall(lan="A")
    firewall.apply("abc")
    save(firewall.config, "lan", "cAab")
    plan = firewall.apply("adbc", skip=("filter/rules/c",))
    assert spelt(firewall.config) == "cAadb"
    assert "the order on lan is not as declared for as long as you skip c." in str(list(map(str, plan.problems)))
    assert firewall.plan("adbc").refusals


@pytest.mark.parametrize(
    ("notes", "message"),
    [
        ([{}, {"after": "a"}, {"after": "a"}], "b, c each come after a"),
        ([{}, {}, {"after": "b"}], "a, b each come first"),
        ([{}, {"after": "x"}, {"after": "b"}], "b comes after x, which is not among them"),
        ([{}, {"after": "c"}, {"after": "b"}], "c comes after b, which leads round in a circle"),
        ([{"under": "2"}, {"after": "a"}, {"after": "b"}], "has no separator '2' on lan"),
        ([{"under": "1"}, {"after": "a"}, {"after": "b"}], "has 2 separators '1' on lan"),
    ],
)
def test_an_order_that_is_not_known_is_an_error(notes, message):
    entries = [replace(ours(letter, "lan"), notes=note) for letter, note in zip("abc", notes, strict=True)]
    assert message in str(Firewall(lan="1A1").plan(entries=entries).problems.errors[0])


def test_the_undo_keeps_a_rule_that_was_disabled_and_passes_no_edited_one():
    firewall = Firewall(lan="AB")
    firewall.apply("a")
    before = firewall.config
    firewall.apply("b")
    saved = deepcopy(firewall.config)
    saved["filter"]["rule"][1]["descr"] = "C"
    saved["filter"]["rule"][2]["disabled"] = ""
    [(result, kept)] = undone((before, firewall.config, saved))
    assert (spelt(result), len(kept)) == ("ACba", 1)


def commit(repo, letters, under=""):
    shutil.rmtree(repo.path / "rendered", ignore_errors=True)
    for path, data in write_fragments(chained([ours(c, "lan") for c in letters], {"rules": under}), "demo").items():
        repo.write(f"rendered/{path}", data)
    return repo.commit()


def test_diff_names_what_moves_and_not_its_neighbours(repo):
    def diff(letters, under=""):
        commit(repo, letters, under)
        review = json.loads(repo.run("diff", "HEAD~", "HEAD", "--format=json", code=None).out)
        assert review["class"] == "review"
        moves = [statement["text"] for statement in review["statements"] if statement["topic"] == "order"]
        return "".join(entry["key"] for entry in review["entries"]), moves

    commit(repo, "abc")
    assert diff("adbc") == ("d", [])
    assert diff("cadb") == ("c", ["firewall rule c stood below b, and will stand first of ours"])
    assert diff("cadb", under="1")[0] == "abcd"
    (repo.path / "rendered/filter/rules/a.xml").unlink()
    assert "d comes after a, which is not among them" in repo.run("diff", "HEAD", code=1).err
    repo.commit()
    commit(repo, "cdb")
    assert "the order in filter/rules was broken before this change" in repo.run("diff", "HEAD~", code=None).out


def test_the_settings_and_the_declared_order_reach_the_fragments(repo):
    """The ConfigMap that sorts first comes first, whatever its rules are named."""

    def rule(name):
        return {
            "type": "firewall-rule",
            "name": name,
            "interface": "lan",
            "action": "pass",
            "from": ["any"],
            "to": "any",
        }

    maps = declared(rule("a"), name="b/edge"), declared(rule("z"), rule("m"), name="a/edge")
    result = repo.render(*maps, settings={"rules": {"under": {"LAN": "Cluster", "lna": "Cluster"}}})
    assert "rules.under names 'lna', which has none of our rules" in result.err
    for name, note in {"z": 'under="Cluster"', "m": 'after="z"', "a": 'after="m"'}.items():
        assert f" {note}>" in repo.read(f"rendered/filter/rules/{name}.xml")


def test_the_timer_puts_back_the_order_and_the_separators(repo, make_firewall, monkeypatch):
    """The confirmation comes too late."""
    firewall = repo.target = make_firewall(PORTABLE.dump(Firewall(wan="A1", lan="A1B2").config))
    commit(repo, "abc", under="1")
    repo.apply()
    before = firewall.config()
    assert spelt(before) == "A1abcB2"

    def too_late(send):
        assert spelt(firewall.config()) == "A1B2cda"
        pass_deadline(firewall)
        firewall.wait_idle()
        return send()

    commit(repo, "cda")
    at_call(monkeypatch, "confirm", too_late)
    repo.run("apply", code=1)
    assert [firewall.config()[part] for part in ("filter", "installedpackages")] == [
        before[part] for part in ("filter", "installedpackages")
    ]
