"""The order of frontends, which decides the routing, does not depend on the history."""

import json
from string import ascii_lowercase

from hypothesis import given, settings
from hypothesis import strategies as st

from renderer.fragments.reader import Fragments
from renderer.pfsense import configxml, tree
from renderer.pusher.model import FirewallState, ServiceState
from renderer.pusher.planning.options import PlanOptions
from renderer.pusher.planning.plan import make_plan
from renderer.pusher.planning.request import PlanRequest
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.registry import SERVICES
from tests.objects import backend, declared, frontend
from tests.pusher.samples import WAN, config_with, entry, hand_frontend

START = configxml.parse(config_with(frontends=hand_frontend("parent")).encode(), "config.xml").config
NAMES = st.sampled_from(ascii_lowercase[:7])
SUBSETS = st.sets(NAMES)


def shared(name):
    return entry(FRONTEND, name=name, status="active", secondary="yes", primary_frontend="parent")


class Firewall:
    """A config in memory, which plans are applied to."""

    def __init__(self):
        self.config = json.loads(json.dumps(START))

    @property
    def rows(self):
        return tree.make_list(self.config, *FRONTEND.path)

    def order(self, among=None):
        return [row["name"] for row in self.rows if among is None or row["name"] in among]

    def apply(self, names, owner="demo"):
        fragments = Fragments(owner, {wanted.name: wanted for wanted in map(shared, names)})
        state = FirewallState(self.config, "", dict.fromkeys(SERVICES, ServiceState(installed=True)))
        plan = make_plan(PlanRequest(fragments, None, PlanOptions(adopt=True, allow_deletes=True)), state, "")
        assert plan.obstacle() is None
        before = self.order()
        self.config = tree.as_reloaded(plan.transaction.after)
        assert self.order(before) == [name for name in before if name in self.order()], "a frontend moved"


@settings(max_examples=40)
@given(st.lists(st.tuples(SUBSETS, st.integers(0, 9), st.booleans()), min_size=1, max_size=6))
def test_any_history_gives_the_order_of_a_first_apply(history):
    """Meanwhile the administrator and another owner add frontends of their own, and none ever moves."""
    firewall, theirs = Firewall(), []
    for step, (names, index, by_hand) in enumerate(history):
        if by_hand:
            firewall.rows.insert(index, shared(f"hand{step}").record)
        else:
            theirs.append(f"c{step}")
            firewall.apply(theirs, owner="other")
        firewall.apply(names)
        fresh = Firewall()
        fresh.apply(names)
        assert firewall.order(names) == fresh.order(names)


@given(st.permutations(ascii_lowercase[:7]), SUBSETS, SUBSETS, SUBSETS, st.booleans())
def test_deleting_and_restoring_gives_back_the_whole_order(order, made, adopted, deleted, shuffled):
    """That holds among hand-made and adopted frontends, and for an order that the GUI or an older pusher left."""
    firewall, ours, in_order = Firewall(), made | adopted, iter(sorted(made))
    firewall.apply(made)
    order = [next(in_order) if name in made and not shuffled else name for name in order]
    firewall.rows[1:] = [shared(name).record for name in order]
    for names in (ours, ours - deleted, ours):
        firewall.apply(names)
    assert firewall.order() == ["parent", *order]


def test_a_restored_frontend_wins_its_requests_again(repo, firewall):
    """Both frontends match the request, so only their order decides."""

    def route(name, expression, value):
        acls = [{"name": name, "expression": expression, "value": value}]
        actions = [{"action": "use_backend", "acl": name, "use_backendbackend": name}]
        fields = {"name": name, "status": "active", "secondary": True, "primary_frontend": "www"}
        return {"type": "frontend", "definition": fields | {"ha_acls": acls, "a_actionitems": actions}}

    def answer():
        repo.apply()
        return firewall.get(WAN, 80, "shop.example.com", "/.well-known/acme-challenge/x").text

    firewall.origin("192.0.2.10", 80, "acme")
    firewall.origin("192.0.2.11", 80, "shop")
    rest = [backend("acme", "192.0.2.10:80"), backend("shop", "192.0.2.11:80"), frontend("www")]
    rest.append(route("shop", "host_matches", "shop.example.com"))
    repo.publish(declared(*rest, route("acme", "path_starts_with", "/.well-known/acme-challenge/")))
    assert answer() == "acme"
    repo.publish(declared(*rest))
    assert answer() == "shop"
    repo.git("revert", "--no-edit", "HEAD")
    assert answer() == "acme"
