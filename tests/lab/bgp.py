"""FRR and OpenBGPD: their files are generated, but no daemon runs, since it would dial its peers.

FRR's running configuration is kept apart from its file. The real vtysh judges the file's syntax.
"""

import re
import threading
from itertools import product
from pathlib import Path

from tests.lab.machine import Machine, run_check
from tests.lab.programs import require
from tests.lab.service import Service
from tests.lab.tree import Tree, filled, find, ip_version, rows, text

_HIGHEST_AS = 4294967295
_FRR_FLAGS = {
    "shutdown": "shutdown",
    "passive": "passive",
    "bfdenable": "bfd",
    "solo": "solo",
    "disableconnectedcheck": "disable-connected-check",
}
_FRR_NUMBERS = {
    "ttlsecurityhops": "ttl-security hops",
    "ebgpmultihop": "ebgp-multihop",
    "localas_num": "local-as",
    "timers_connect": "timers connect",
}
_FRR_FAMILY_NUMBERS = {"maximumprefix_num": "maximum-prefix", "weight": "weight"}
_FRR_FILTERS = {
    "routemap": "route-map",
    "prefixfilter": "prefix-list",
    "distribute": "distribute-list",
    "aspathfilter": "filter-list",
}
_FRR_FAMILY_FLAGS = {
    "softreconfigurationinbound": "soft-reconfiguration inbound",
    "routeclient_reflector": "route-reflector-client",
    "routeclient_server": "route-server-client",
    "asoverride": "as-override",
}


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

    def restart(self, config: Tree, fail: bool) -> None:
        """Write frr.conf and reload in the background; a daemon that is up stays up."""
        packages = find(config, "installedpackages")
        self.text = "\n".join(["frr defaults traditional", *_frr_router(packages), ""])
        self._path.write_text(self.text)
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
        """Check a file, or show the running configuration."""
        if arguments[:2] == ("-C", "-f"):
            return self._check(Path(arguments[2]))
        assert arguments == ("-d", "bgpd", "-c", "show running-config")
        return (0, self.loaded) if self._up else (1, ["Exiting: failed to connect to any daemons."])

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
        lines, (status, said) = self.text.splitlines(), self._check(self._path)
        refused = {int(number) for number in re.findall(r"^line (\d+):", "\n".join(said), re.MULTILINE)}
        if generation == self._generation and not (self._up and status):
            self.loaded = _as_shown([line for number, line in enumerate(lines, 1) if number not in refused])
            self._up = True
        self._reloading.clear()


def _as_shown(lines: list[str]) -> list[str]:
    """Leave out what bgpd refuses although it parses: `ebgp-multihop` for a neighbour that has `ttl-security`."""
    secured = {line.split()[1] for line in lines if " ttl-security " in line}
    return [line for line in lines if not (" ebgp-multihop " in line and line.split()[1] in secured)]


def _is_as_number(value: str) -> bool:
    return value.isdigit() and 0 < int(value) <= _HIGHEST_AS


def _frr_router(packages: Tree) -> list[str]:
    number = text(packages, "frrbgp/config/0/asnum")
    if not (filled(packages, "frrbgp/config/0/enable") and _is_as_number(number)):
        return []
    listed = rows(packages, "frrbgpneighbors/config")
    groups = {peer for row in listed if re.fullmatch(r"[\w.-]+", peer := text(row, "peer")) and not ip_version(peer)}
    neighbours = [row for row in listed if text(row, "peer") in groups or ip_version(text(row, "peer"))]
    lines = [f"router bgp {number}"]
    lines += [f" neighbor {row['peer']} {setting}" for row in neighbours for setting in _frr_settings(row, groups)]
    for family in ("ipv4", "ipv6"):
        lines.append(f" address-family {family} unicast")
        for row in neighbours:
            if filled(row, "bothaf") or (":" in text(row, "peer")) == (family == "ipv6"):
                lines += _frr_family_lines(row)
        lines.append(" exit-address-family")
    return lines


def _frr_settings(row: Tree, groups: set[str]) -> list[str]:
    settings = ["peer-group"] if text(row, "peer") in groups else []
    if _is_as_number(number := text(row, "asnum")) or number in {"internal", "external"}:
        settings.append(f"remote-as {number}")
    if text(row, "peergroup") in groups and text(row, "peer") not in groups:
        settings.append(f"peer-group {text(row, 'peergroup')}")
    if description := text(row, "descr").encode()[:80].decode(errors="ignore"):
        settings.append(f"description {description}")
    if text(row, "password") and text(row, "password_type").startswith(("frr", "both")):
        settings.append(f"password {text(row, 'password')}")
    if text(row, "timers_keepalive").isdigit():
        settings.append(f"timers {text(row, 'timers_keepalive')} {text(row, 'timers_holdtime')}")
    settings += [f"{word} {text(row, name)}" for name, word in _FRR_NUMBERS.items() if text(row, name).isdigit()]
    return settings + [word for name, word in _FRR_FLAGS.items() if filled(row, name)]


def _frr_family_lines(row: Tree) -> list[str]:
    settings = ["activate", *(word for name, word in _FRR_FAMILY_FLAGS.items() if filled(row, name))]
    settings += [f"{word} {text(row, name)}" for name, word in _FRR_FAMILY_NUMBERS.items() if text(row, name).isdigit()]
    for (name, word), direction in product(_FRR_FILTERS.items(), ("in", "out")):
        if text(row, f"{name}_{direction}") not in {"", "none"}:
            settings.append(f"{word} {text(row, f'{name}_{direction}')} {direction}")
    if text(row, "nexthopself") in {"enabled", "force"}:
        settings.append("next-hop-self force" if text(row, "nexthopself") == "force" else "next-hop-self")
    community = text(row, "sendcommunity")
    if community in {"enabled", "standard", "extended", "both"}:
        settings.append("send-community" if community == "enabled" else f"send-community {community}")
    lines = [f"  neighbor {row['peer']} {setting}" for setting in settings]
    return lines + [f"  no neighbor {row['peer']} send-community"] * (community == "disabled")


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
