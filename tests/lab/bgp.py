"""FRR and OpenBGPD. Their files are generated, but a daemon would dial its peers, so it runs only in a namespace.

Without one, FRR's running configuration is text, kept apart from its file. The real vtysh judges the file's syntax.
"""

import json
import re
import threading
from collections.abc import Sequence
from pathlib import Path

from tests.lab import frr_conf
from tests.lab.bgpd import Bgpd
from tests.lab.machine import Machine, run_check
from tests.lab.programs import require
from tests.lab.service import Service
from tests.lab.tree import Tree, filled, find, rows, text


class _Bgp(Service):
    process_name = "bgpd"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.text = ""
        self._up = False
        self._generation = 0

    @property
    def running(self) -> bool:
        return self._up

    def stop(self) -> None:
        self._generation += 1
        self._up = False


class Frr(_Bgp):
    """The FRR package."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.loaded: list[str] = []
        self._path = machine.etc / "frr" / "frr.conf"
        self._path.parent.mkdir()
        (self._path.parent / "vtysh.conf").touch()
        self._verdicts: dict[str, tuple[int, list[str]]] = {}
        self._reloading = threading.Event()
        self._enter: Sequence[str] = ()
        self._bgpd: Bgpd | None = None

    def run_real(self, enter: Sequence[str]) -> None:
        """From the next start on, run a real bgpd. `enter` is the start of a command that runs in a namespace."""
        for program in ("bgpd", "frr-reload.py"):
            require(program)
        self._enter = enter

    def routes(self) -> dict[str, list[str]]:
        """Return the routes that the real bgpd has accepted, each with the neighbours that gave it."""
        tables = json.loads("".join(self.vtysh("-d", "bgpd", "-c", "show bgp all json")[1])).values()
        found = (route for table in tables for route in table.get("routes", {}).items())
        return {prefix: sorted(path["peerId"] for path in paths) for prefix, paths in found}

    def stop(self) -> None:
        super().stop()
        if self._bgpd:
            self._bgpd.stop()
            self._bgpd = None

    def rc_script(self, action: str) -> tuple[int, list[str]]:
        """Stop FRR, as the package's frr.sh does."""
        assert action == "stop"
        self.stop()
        return 0, []

    def restart(self, config: Tree, fail: bool) -> None:
        """Write frr.conf and reload in the background; a daemon that is up stays up."""
        packages = find(config, "installedpackages")
        self.text = frr_conf.generate(packages)
        self._path.write_text(self.text)
        if not rows(packages, "frr/config"):  # then the package neither starts nor stops anything
            return
        carp = text(packages, "frr/config/0/carpstatusvid")
        master = carp in {"", "none"} or self.machine.is_master(config, "uniqid", carp.removeprefix("_vip"))
        if fail or not (
            master and filled(packages, "frr/config/0/enable") and filled(packages, "frrbgp/config/0/enable")
        ):
            self.stop()
        elif not self.ignores_restart():
            generation = self._generation
            if self._up:
                self._reloading.set()
            self.machine.background(lambda: self._load(generation), delay=0.05)

    def parse(self) -> None:
        """Raise AssertionError unless FRR's own parser accepts frr.conf."""
        status, lines = self._check(self._path)
        if status:
            raise AssertionError("\n".join(["vtysh refuses frr.conf:", *lines]))

    def vtysh(self, *arguments: str) -> tuple[int, list[str]]:
        """Check a file, or give bgpd a command. The text that stands in for bgpd has no sessions."""
        if arguments[:2] == ("-C", "-f"):
            return self._check(Path(arguments[2]))
        assert arguments[:3] == ("-d", "bgpd", "-c")
        if not self._up:
            return 1, ["Exiting: failed to connect to any daemons."]
        if self._bgpd:
            return self._bgpd.vtysh(*arguments)
        return 0, self.loaded if arguments[3] == "show running-config" else []

    def pgrep(self, *arguments: str) -> tuple[int, list[str]]:
        """Look for the process that reloads."""
        return (0, ["4242"]) if self._reloading.is_set() and re.search(arguments[-1], "frr-reload") else (1, [])

    def _check(self, path: Path) -> tuple[int, list[str]]:
        content = path.read_text() if path.exists() else ""
        if content not in self._verdicts:  # vtysh is slow to start.
            folders = ("--config_dir", self._path.parent, "--vty_socket", self.machine.tmp)
            self._verdicts[content] = run_check(require("vtysh"), *folders, "-C", "-f", path)
        return self._verdicts[content]

    def _load(self, generation: int) -> None:
        """A start skips the lines that do not parse, and a reload of such a file changes nothing."""
        if self._enter:
            self._load_real()
            return
        lines, (status, said) = self.text.splitlines(), self._check(self._path)
        refused = {int(number) for number in re.findall(r"^line (\d+):", "\n".join(said), re.MULTILINE)}
        if generation == self._generation and not (self._up and status):
            self.loaded = _as_shown([line for number, line in enumerate(lines, 1) if number not in refused])
            self._up = True
        self._reloading.clear()

    def _load_real(self) -> None:
        if self._bgpd:
            self._bgpd.reload(self.text)
        else:
            self._bgpd = Bgpd(self._enter)
            self._bgpd.load(self.text)
        self._up = True
        self._reloading.clear()


def _as_shown(lines: list[str]) -> list[str]:
    """Leave out what bgpd refuses although it parses: `ebgp-multihop` for a neighbour that has `ttl-security`."""
    secured = {line.split()[1] for line in lines if " ttl-security " in line}
    return [line for line in lines if not (" ebgp-multihop " in line and line.split()[1] in secured)]


class OpenBgpd(_Bgp):
    """The OpenBGPD package."""

    def restart(self, config: Tree, fail: bool) -> None:
        """Write bgpd.conf; a neighbour in an unknown group gets no block."""
        neighbours = rows(config, "installedpackages/openbgpdneighbors/config")
        lines = []
        for group in rows(config, "installedpackages/openbgpdgroups/config"):
            name = text(group, "name")
            members = [f"\t{line}" for row in neighbours if text(row, "groupname") == name for line in _block(row)]
            lines += [f'group "{name}" {{', f"\tremote-as {text(group, 'remoteas')}", *members, "}"]
        lines += [line for row in neighbours if not text(row, "groupname") for line in _block(row)]
        self.text = "\n".join([*lines, ""])
        self._up = not fail


def _block(neighbour: Tree) -> list[str]:
    secrets = {"md5sigpass": "tcp md5sig password", "md5sigkey": "tcp md5sig key"}
    settings = [f'descr "{text(neighbour, "descr")}"']
    settings += [f"{words} {text(neighbour, name)}" for name, words in secrets.items() if text(neighbour, name)]
    settings += [f"{text(row, 'parameters')} {text(row, 'parmvalue')}".strip() for row in rows(neighbour, "row")]
    return [f"neighbor {text(neighbour, 'neighbor')} {{", *(f"\t{setting}" for setting in settings), "}"]
