"""The packet filter: the generated ruleset, its status file and `pfctl`."""

from collections.abc import Collection
from pathlib import Path

from tests.lab.machine import Machine
from tests.lab.pf.generator import generate
from tests.lab.pf.listing import bare, listed
from tests.lab.pf.parser import RulesetError, parse
from tests.lab.pf.ruleset import Packet, Ruleset
from tests.lab.pf.site import Site
from tests.lab.service import Service
from tests.lab.tree import Tree


class PacketFilter(Service):
    """A failed reload leaves the old rules and tables in place, as pf does."""

    process_name = "pf"

    def __init__(self, machine: Machine, flavour: str) -> None:
        super().__init__(machine)
        self.tables: dict[str, list[str]] = {}  # The aliases, as the loaded ruleset defines them.
        self.text = ""
        self.pusher: tuple[str, str | None] = ("lan", None)
        self._flavour = flavour
        self._site, self._rules = Site({}, flavour), Ruleset({}, {})
        self._status = machine.run / "filter_reload_status"
        self._generated, self._last_good = machine.tmp / "rules.debug", machine.conf / "rules.debug.old"
        self._loaded = False

    @property
    def running(self) -> bool:
        """Whether the last reload reported success."""
        return self._loaded

    def restart(self, config: Tree, fail: bool, indexed: Collection[str] | None = None) -> None:
        """Load the rules. An ignored restart is an error of pfctl's that names no line, which pfSense overlooks."""
        site = Site(config, self._flavour, indexed)
        text = generate(site)
        is_same = self._loaded and self._last_good.exists() and self._last_good.read_text() == text
        self._generated.write_text(text)
        try:
            rules = parse("injected failure\n" * fail + text, site)
        except RulesetError as error:
            self.stop(str(error))
            return
        if not (self.ignores_restart() or (is_same and site.is_master)):
            self._load(text, site, rules)
        self._status.write_text("Initializing\nCreating aliases\nLoading filter rules\nDone\n\n")
        self._loaded = True

    def _load(self, text: str, site: Site, rules: Ruleset) -> None:
        self.tables = {name: members for name, members in rules.tables.items() if name in site.aliases}
        hosts = {
            h for r in (*rules.translations, *rules.filters) for h in (r.source.host, r.destination.host, r.target)
        }
        rules.tables = {n: members for n, members in rules.tables.items() if n in rules.persistent or f"<{n}>" in hosts}
        self.text, self._site, self._rules = text, site, rules
        self._last_good.write_text(text)
        self._wire()

    def _wire(self) -> None:
        if self.machine.network:
            self.machine.network.load(self._rules)

    def stop(self, error: str = "rules.debug:1: syntax error") -> None:
        """Record that the rules did not load."""
        self._status.write_text(f"Initializing\nThere were error(s) loading the rules: {error}\n\n")
        self._loaded = False

    def admits_pusher(self) -> bool:
        """Tell whether the loaded rules let a new connection through to the GUI's port."""
        key, source = self.pusher
        interface = self._site.interfaces.get(key)
        if interface is None or (own := interface.addresses.get(4)) is None:
            return True
        source = source or str(own.network[own.network.num_addresses // 2])
        return self._rules.admits(Packet(interface.device, "tcp", source, str(own.ip), self._site.gui_port))

    def pfctl(self, *arguments: str) -> tuple[int, list[str]]:
        """List rules, and list, show or replace tables. pf keeps the tables that a rule uses or that `persist`."""
        tables = self._rules.tables
        match [argument for argument in arguments if argument != "-P"]:
            case ["-sr"] | ["-s", "rules"]:
                return 0, [listed(rule, numeric="-P" in arguments) for rule in self._rules.filters]
            case ["-sn"] | ["-s", "nat"]:
                return 0, [listed(rule, numeric="-P" in arguments) for rule in self._rules.translations]
            case ["-s", "Tables"]:
                return 0, sorted(tables)
            case ["-t", name, "-T", "show"] if name in tables:
                return 0, [f"   {bare(member)}" for member in tables[name]]
            case ["-t", name, "-T", "replace", *given]:
                tables[name] = Path(given[1]).read_text().split() if "-f" in given else given
                self._wire()
                return 0, []
            case ["-t", *_]:
                return 255, ["pfctl: Table does not exist."]
        raise ValueError(f"the lab's pfctl does not know {arguments}")
