"""Fragments planned on the facts stand where an apply puts them on the firewall."""

import random

import pytest

from renderer.facts.extract import extract_facts
from renderer.facts.file import facts_file, read_facts
from renderer.facts.overlay import laid_over
from renderer.facts.staleness import stale_parts
from renderer.fragments.reader import Fragments
from renderer.pfsense import tree
from renderer.pfsense.order import chained
from renderer.services.filter.kinds import FIREWALL_RULE, PORT_FORWARD
from renderer.services.haproxy.kinds import FRONTEND
from tests.pusher.planning.test_blocks import Firewall, its_rule, ours, save, spelt
from tests.pusher.samples import entry


def facts_of(firewall):
    return read_facts(facts_file(extract_facts(firewall.config, "demo")), "facts.json")


def fragments_of(entries):
    return Fragments("demo", {each.name: each for each in entries})


def rules(letters, kind=FIREWALL_RULE, under=""):
    wanted = [ours(letter, "lan", kind) for letter in letters]
    wanted += [its_rule(forward) for forward in wanted if kind is PORT_FORWARD]
    return chained(wanted, {"rules" if kind is FIREWALL_RULE else "forwards": under})


@pytest.mark.parametrize("kind", [FIREWALL_RULE, PORT_FORWARD], ids=["rules", "forwards"])
def test_a_block_keeps_its_place_among_hand_made_rows(kind):
    for seed in range(15):
        chance = random.Random(seed)
        firewall, under = Firewall(kind, lan="A1B2C"), chance.choice(["", "1", "2"])
        if chance.random() < 0.5:
            firewall.apply("n", under=under, owner="other")
        untouched = facts_of(firewall)
        firewall.apply("bcd", under=under)
        assert facts_of(firewall) == untouched
        tab = spelt(firewall.config, kind=kind)
        place = chance.choice([i for i in range(len(tab) + 1) if not tab.index("b") < i <= tab.index("d")])
        save(firewall.config, "lan", tab[:place] + "D" + tab[place:], kind)
        facts = facts_of(firewall)
        for letters in ("".join(chance.sample("abcdef", 4)), "".join(chance.sample("abcdef", 2))):
            wanted = rules(letters, kind, chance.choice([under, under, "1"]))
            plan = firewall.plan(entries=wanted)
            overlay = laid_over(facts, fragments_of(wanted))
            assert spelt(overlay, kind=kind) == spelt(plan.transaction.after, kind=kind), seed
            assert stale_parts(facts, fragments_of(wanted), plan.transaction) == []


def test_applies_leave_the_facts_fresh_and_dragging_does_not():
    firewall = Firewall(lan="A")
    firewall.apply("bc")
    save(firewall.config, "lan", "AbcB")
    facts = facts_of(firewall)
    for letters in ("abc", "acd"):
        firewall.apply(letters)
        assert stale_parts(facts, fragments_of(rules(letters)), firewall.plan(letters).transaction) == []
    save(firewall.config, "lan", "acdAB1")
    assert stale_parts(facts, fragments_of(rules("acd")), firewall.plan("acd").transaction) == [
        "the order of the firewall rules",
        "the separators of the firewall rules",
    ]


def test_a_copy_of_our_rule_outlives_it_and_a_missing_separator_keeps_the_order():
    firewall = Firewall(lan="A")
    firewall.apply("a")
    firewall.config["filter"]["rule"].append(firewall.config["filter"]["rule"][-1] | {"protocol": "udp"})
    overlay = laid_over(facts_of(firewall), fragments_of(rules("cb", under="gone")))
    assert spelt(overlay) == "Aacb"
    assert overlay["filter"]["rule"][1]["protocol"] == "udp"


def test_frontends_keep_their_places():
    def frontends(names):
        return [entry(FRONTEND, name=name, status="disabled", type="http") for name in names]

    def order(config):
        return "".join(map(FRONTEND.key, FRONTEND.records(config)))

    for seed in range(15):
        chance, firewall = random.Random(seed), Firewall()
        firewall.config["installedpackages"] = {"haproxy": {"enable": ""}}
        tree.make_list(firewall.config, *FRONTEND.path).extend([{"name": "H"}, {"name": "e"}])
        firewall.config = firewall.plan(entries=frontends(chance.sample("bdef", 3)), adopt=True).transaction.after
        tree.make_list(firewall.config, *FRONTEND.path).insert(chance.randrange(6), {"name": "I"})
        wanted = frontends(chance.sample("abcdefg", 4))
        after = firewall.plan(entries=wanted, adopt=True).transaction.after
        assert order(laid_over(facts_of(firewall), fragments_of(wanted))) == order(after), seed
