"""Random commits, applies and GUI edits by two owners, on a file and a live firewall side by side."""

from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from renderer.pfsense import configxml, tree
from renderer.pfsense.dialect import LEGACY
from renderer.services.bgp.kinds import FRR_NEIGHBOR
from renderer.services.dns.kinds import HOST_ALIASES, HOSTS
from renderer.services.haproxy.kinds import BACKEND
from tests.lab import gui
from tests.pusher.samples import LIVED_IN, alias, commit_entries, host, neighbour, web
from tests.support import ConfigFile, Repo

OWNERS = st.sampled_from(["one", "two"])
# Each sort of entry, from a number that names it and a number that is its content.
MAKERS = {
    "backend": lambda name, value: web(value, f"b{name}"),
    "host": lambda name, value: host(f"h{name}", f"192.0.2.{value}"),
    "alias": lambda name, value: alias(f"a{name}", ["nas", "tv"][value % 2]),
    "peer": lambda name, value: neighbour(f"192.0.2.{100 + name}", asnum=str(value)),
}
ENTRY_KEYS = st.tuples(st.sampled_from(sorted(MAKERS)), st.integers(1, 2))
WANTED = st.dictionaries(ENTRY_KEYS, st.integers(1, 3), min_size=1, max_size=3)
FAULTS = st.sampled_from([None, None, None, ("before-write", "fail"), ("after-write", "error"), ("after-write", "die")])
START = LIVED_IN.replace(
    "</unbound>", "<hosts><host>tv</host><domain>example.com</domain><ip>192.0.2.6</ip></hosts></unbound>"
)


def lists(config, kind):
    """Each list that entries of this kind lie in, with what it adds to their records."""
    if kind.parent is None:
        return [(tree.make_list(config, *kind.path), {})]
    parents = tree.rows(config, *kind.parent.path)
    return [(tree.make_list(row, *kind.path), {"parent": f"{row['host']}.example.com"}) for row in parents]


def contents(config):
    """What every entry means, by its name."""
    kinds = (BACKEND, HOSTS["unbound"], HOST_ALIASES["unbound"], FRR_NEIGHBOR)
    pairs = [
        (kind.entry_name(kind.key(row)), kind.fields.normalize(row | extra))
        for kind in kinds
        for rows, extra in lists(config, kind)
        for row in rows
    ]
    assert len(pairs) == len(dict(pairs))
    return dict(pairs)


def load(target):
    return configxml.parse(target.config_path.read_bytes(), "config.xml").config


class Machine(RuleBasedStateMachine):
    """`model` is what the firewall must hold, and `held` is each entry's owner and last applied content."""

    def __init__(self, folder, firewall):
        super().__init__()
        folder.mkdir()
        firewall.config_path.write_text(START)
        (firewall.varrun_path / "pfgitops.owed").unlink(missing_ok=True)
        self.firewall, self.targets = firewall, [ConfigFile(folder / "config.xml", START), firewall]
        self.repos = {owner: Repo(folder / owner) for owner in ("one", "two")}
        self.model, self.held, self.wanted = contents(load(firewall)), {}, {}

    @initialize(one=WANTED, two=WANTED)
    def start(self, one, two):
        self.commit("two", two)
        self.commit_and_apply("one", one, force=False, fault=None)

    def commit(self, owner, versions):
        wanted = [MAKERS[sort](name, value) for (sort, name), value in versions.items()]
        commit_entries(self.repos[owner], *wanted, owner=owner)
        self.wanted[owner] = {entry.name: entry.kind.fields.normalize(entry.record) for entry in wanted}

    @rule(owner=OWNERS, versions=WANTED, force=st.booleans(), fault=FAULTS)
    def commit_and_apply(self, owner, versions, force, fault):
        self.commit(owner, versions)
        self.apply(owner, force, fault)

    @rule(owner=OWNERS, force=st.booleans(), fault=FAULTS)
    def apply(self, owner, force, fault):
        repo, wanted = self.repos[owner], self.wanted[owner]
        flags = ["--allow-deletes", *["--adopt", "--overwrite-drift"] * force]
        if self.is_refused(owner, force):
            for repo.target in self.targets:
                repo.run("apply", *flags, code=4)
            return
        if fault:
            repo.target, planted = self.firewall, self.firewall.inject(*fault)
            code = repo.run("apply", *flags, code=None).code
            self.firewall.clear_faults()
            assert code == (0 if not planted.fired else 5 if "die" in fault else 1)
            assert code == 5 or contents(load(self.firewall)) == self.model
        for repo.target in self.targets:
            repo.apply(*flags)
        for name in [name for name, (holder, _) in self.held.items() if holder == owner]:
            del self.held[name]
            self.model.pop(name, None)
        self.model |= wanted
        self.held |= {name: (owner, content) for name, content in wanted.items()}

    def is_refused(self, owner, force):
        wanted = self.wanted[owner]
        owned = {name: content for name, (holder, content) in self.held.items() if holder == owner}
        foreign = any(name in self.held and name not in owned for name in wanted)
        hand_made = any(name in self.model and name not in self.held for name in wanted)
        drift = any(self.model.get(name) not in (content, wanted.get(name)) for name, content in owned.items())
        return foreign or ((hand_made or drift) and not force)

    def save(self, change):
        for target in self.targets:
            config = load(target)
            change(config)
            target.config_path.write_text(LEGACY.dump(tree.as_reloaded(config)))

    @rule(entry_key=ENTRY_KEYS, value=st.integers(0, 3))
    def edit_in_the_gui(self, entry_key, value):
        """Set an entry, or with 0 delete it."""
        edited = MAKERS[entry_key[0]](entry_key[1], value or 1)

        def change(config):
            for rows, extra in lists(config, edited.kind):
                rows[:] = [row for row in rows if edited.kind.key(row) != edited.key]
                if value and extra.get("parent") == edited.record.get("parent"):
                    rows.insert(0, {field: text for field, text in edited.record.items() if field != "parent"})

        self.save(change)
        self.model.pop(edited.name, None)
        self.model |= {edited.name: edited.kind.fields.normalize(edited.record)} if value else {}

    @rule()
    def save_every_form(self):
        self.save(gui.resave)

    @invariant()
    def both_targets_hold_the_model(self):
        assert [contents(load(target)) for target in self.targets] == [self.model] * 2


def test_no_sequence_loses_an_entry_or_misreports(make_firewall, tmp_path):
    """After every step, both targets hold exactly what a model of the rules says, and each exit code is the model's."""
    firewall, numbers = make_firewall(START), count()
    quick = settings(max_examples=5, stateful_step_count=10)
    run_state_machine_as_test(lambda: Machine(tmp_path / str(next(numbers)), firewall), settings=quick)
