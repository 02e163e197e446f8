"""The packet filter, reduced to its tables and its status file."""

from tests.lab.machine import Machine
from tests.lab.service import Service
from tests.lab.tree import Tree, rows, text


class PacketFilter(Service):
    """A failed reload leaves the old tables in place, as pf does."""

    process_name = "pf"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.tables: dict[str, list[str]] = {}
        self._status = machine.run / "filter_reload_status"
        self._loaded = False

    @property
    def running(self) -> bool:
        """Whether the last reload worked."""
        return self._loaded

    def restart(self, config: Tree, fail: bool) -> None:
        """Load the aliases."""
        if fail:
            self.stop()
            return
        self.tables = {text(alias, "name"): text(alias, "address").split() for alias in rows(config, "aliases/alias")}
        self._status.write_text("Initializing\nCreating aliases\nLoading filter rules\nDone\n\n")
        self._loaded = True

    def stop(self) -> None:
        """Record that the rules did not load."""
        self._status.write_text("Initializing\nThere were error(s) loading the rules: rules.debug:1: syntax error\n\n")
        self._loaded = False
