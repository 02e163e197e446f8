"""The packet filter, reduced to its ruleset's text, its tables and its status file."""

from pathlib import Path

from tests.lab.machine import Machine
from tests.lab.service import Service
from tests.lab.tree import Tree, rows, text


class PacketFilter(Service):
    """A failed reload leaves the old tables in place, as pf does."""

    process_name = "pf"

    def __init__(self, machine: Machine, flavour: str) -> None:
        super().__init__(machine)
        self.tables: dict[str, list[str]] = {}  # As the loaded ruleset defines them.
        self._in_kernel: dict[str, list[str]] = {}
        self._skips_same_rules = flavour == "master"
        self._status = machine.run / "filter_reload_status"
        self._generated, self._last_good = machine.tmp / "rules.debug", machine.conf / "rules.debug.old"
        self._loaded = False

    @property
    def running(self) -> bool:
        """Whether the last reload reported success."""
        return self._loaded

    def restart(self, config: Tree, fail: bool) -> None:
        """Load the aliases. An ignored restart is an error of pfctl's that names no line, which pfSense overlooks."""
        aliases = (alias for alias in rows(config, "aliases/alias") if text(alias, "type") != "port")
        tables = {text(alias, "name"): text(alias, "address").split() for alias in aliases}
        rules = [
            [text(rule, f"{end}/address") for end in ("source", "destination")] for rule in rows(config, "filter/rule")
        ]
        ruleset = _ruleset(tables, rules)
        is_same = self._loaded and self._last_good.exists() and self._last_good.read_text() == ruleset
        self._generated.write_text(ruleset)
        if fail:
            self.stop()
            return
        if not (self.ignores_restart() or (is_same and self._skips_same_rules)):
            used = {address for rule in rules for address in rule}
            self.tables = tables
            self._in_kernel = {name: members for name, members in tables.items() if name in used or not members}
            self._last_good.write_text(ruleset)
        self._status.write_text("Initializing\nCreating aliases\nLoading filter rules\nDone\n\n")
        self._loaded = True

    def stop(self) -> None:
        """Record that the rules did not load."""
        self._status.write_text("Initializing\nThere were error(s) loading the rules: rules.debug:1: syntax error\n\n")
        self._loaded = False

    def pfctl(self, *arguments: str) -> tuple[int, list[str]]:
        """List, show or replace tables. pf keeps only those that a rule uses or that are marked `persist`."""
        match arguments:
            case ("-s", "Tables"):
                return 0, sorted(self._in_kernel)
            case ("-t", name, "-T", "show") if name in self._in_kernel:
                members = self._in_kernel[name]
                return 0, [f"   {member.removesuffix('/128' if ':' in member else '/32')}" for member in members]
            case ("-t", name, "-T", "replace", *given):
                self._in_kernel[name] = Path(given[1]).read_text().split() if "-f" in given else given
                return 0, []
        return 255, ["pfctl: Table does not exist."]


def _ruleset(tables: dict[str, list[str]], rules: list[list[str]]) -> str:
    lines = ["set skip on pfsync0"]
    for name, members in tables.items():
        lines.append(f"table <{name}> {{  {'  '.join(members)} }} " if members else f"table <{name}> persist")
    lines += [f"pass from {source or 'any'} to {destination or 'any'}" for source, destination in rules]
    return "\n".join([*lines, ""])
