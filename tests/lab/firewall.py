"""The test firewall, as tests see it."""

import base64
import collections
import contextlib
import copy
import json
import socket
from pathlib import Path
from typing import Any

from tests.lab import gui, interpreter, traffic
from tests.lab import tls as certificates
from tests.lab.bgp import Frr
from tests.lab.faults import Fault
from tests.lab.front import NAMES, Front, Reply
from tests.lab.loopback import Endpoint, wait_until
from tests.lab.machine import Machine
from tests.lab.network.topology import Network
from tests.lab.pf.site import Site
from tests.lab.programs import require
from tests.lab.system import VERSIONS, System
from tests.lab.tree import Tree, present, rows

FLAVOURS = tuple(VERSIONS)
PACKAGES = ("haproxy", "frr", "openbgpd")


def php_value(value: object) -> str:
    """Return a PHP expression for a value made of dicts, lists and scalars."""
    return f"json_decode(base64_decode('{base64.b64encode(json.dumps(value).encode()).decode()}'), true)"


class Firewall:
    """A pfSense stand-in, on loopback or `wired` into namespaces. Only `boot` or a script starts a service."""

    def __init__(
        self,
        root: Path,
        config_xml_text: str,
        flavour: str = "2.7.2",
        tls: bool = True,
        packages: tuple[str, ...] = PACKAGES,
        wired: bool = False,
    ) -> None:
        self.root, self.flavour, self.packages = Path(root).absolute(), flavour, tuple(packages)
        for program in (
            "haproxy",
            "unbound",
            "unbound-control",
            "dnsmasq",
            "vtysh",
        ):  # Later, in a server's thread, a skip would be lost.
            require(program)
        command = interpreter.command(self.packages, self.root / "php.log")
        self._cleanup = contextlib.ExitStack()
        self.network = self._cleanup.enter_context(contextlib.closing(Network())) if wired else None
        self._machine = Machine(self.root, self.network)
        self._system = System(self._machine, flavour, command)
        self._services = self._system.services
        self._front = Front(self._system, secure=tls)
        self._parsed: tuple[bytes, Tree] | None = None
        self._cleanup.callback(self._system.stop)
        self._cleanup.callback(self._front.listener.close)
        self.config_path = self._machine.conf / "config.xml"
        self.config_path.write_text(config_xml_text, encoding="utf-8")
        self.varrun_path, self.tmp_path = self._machine.run, self._machine.tmp
        self.ca_file = self.root / "ca.pem"
        self.ca_file.write_bytes(certificates.authority().cert_pem.bytes())
        self.url, self.password = self._front.url, self._front.password
        self.fingerprint = certificates.fingerprint(*NAMES)
        self.env = {"PFSENSE_URL": self.url, "PFSENSE_USERNAME": "admin", "PFSENSE_PASSWORD": self.password}
        self.env |= {"PFSENSE_SSLCAFILE": str(self.ca_file)} if tls else {}
        self.unprivileged_env = {**self.env, "PFSENSE_USERNAME": "viewer"}
        if self.network:
            self.network.plug_in(Site(self.config(), flavour))
            self.network.hold(())

    def stop(self) -> None:
        """End everything that this firewall started."""
        self._cleanup.close()

    # What XML-RPC clients did

    @property
    def calls(self) -> int:
        """How many HTTP requests arrived."""
        return len(self._front.request_sizes)

    @property
    def request_sizes(self) -> list[int]:
        """The size of each request's body."""
        return self._front.request_sizes

    @property
    def refused_logins(self) -> int:
        """How many calls got fault -1 or -2."""
        return self._front.refused_logins

    @property
    def writes(self) -> int:
        """How many times `write_config` replaced config.xml."""
        return self._system.writes

    @property
    def restarts(self) -> collections.Counter[str]:
        """How many restarts of each service were asked for, whether they worked or not."""
        return self._system.restarts

    @property
    def log(self) -> str:
        """What `log_error` was given, then PHP's own warnings and errors."""
        path = self.root / "php.log"
        return "".join(f"{line}\n" for line in self._system.log) + (path.read_text() if path.exists() else "")

    @property
    def leftovers(self) -> list[str]:
        """The files that were put beside config.xml or in /etc/cron.d, and the detached scripts that still run."""
        paths = (*self._machine.conf.iterdir(), *self._machine.etc.glob("cron.d/*"))
        files = sorted(path.name for path in paths if not path.name.startswith(("config.xml", "backup", "rules.")))
        return files + ["a process"] * len(self._system.detached)

    def reset_counts(self) -> None:
        """Set every counter to zero."""
        self._front.request_sizes = []
        self._front.refused_logins = self._system.writes = 0
        self._system.restarts = collections.Counter()

    # The administrator; nothing here is counted or meets a fault

    def config(self) -> Tree:
        """Return config.xml as PHP parses it."""
        content = self.config_path.read_bytes()
        if self._parsed is None or self._parsed[0] != content:
            self._parsed = content, self._system.saved_config()
        return copy.deepcopy(self._parsed[1])

    def php(self, code: str) -> Any:
        """Run code with `$config` and `$g` in scope, and return its `$toreturn`."""
        return self._system.evaluate(f"global $config, $g; {code}")

    def gui_save(self, php_code: str) -> None:
        """Load the configuration, run code on `$config` and save it, without the XML-RPC lock."""
        self.php(f"$config = lab_load_config(false); {php_code}; write_config('Saved in the GUI');")

    def gui_resave(self) -> None:
        """Open and save every HAProxy frontend and backend and every host override, with no edit."""
        config = self.config()
        gui.resave(config)
        self.gui_save(f"$config = {php_value(config)}")

    def add_certificate(self, refid: str, description: str, *names: str) -> None:
        """Save a real certificate for those host names; the first is its common name."""
        issued = certificates.certificate(names[0], *names)
        pems = {"crt": issued.cert_chain_pems[0], "prv": issued.private_key_pem}
        entry = {"refid": refid, "descr": description}
        entry |= {field: base64.b64encode(pem.bytes()).decode() for field, pem in pems.items()}
        self.gui_save(f"$config['cert'][] = {php_value(entry)}")

    @property
    def addresses(self) -> list[str]:
        """The virtual IPs that are up, as in `lan 192.0.2.253/24`."""
        return sorted(f"{name} {address}/{bits}" for (name, address), bits in self._services["vip"].addresses.items())

    @property
    def steps(self) -> list[str]:
        """In their order, the services that were restarted and the addresses that went `up` or `down`."""
        return self._system.steps

    def boot(self) -> None:
        """Start the enabled services afresh from the saved configuration."""
        config = self.config()
        names = ["vip", "filter", "unbound", "dnsmasq", *self.packages]
        if "openbgpd" in names and not rows(config, "installedpackages/openbgpdneighbors/config"):
            names.remove("openbgpd")
        if "haproxy" in names and not present(config, "installedpackages/haproxy"):
            names.remove("haproxy")
        for name in names:
            self._services[name].stop()
            self._services[name].restart(config, fail=False)
        self.wait_idle()

    def reboot(self) -> None:
        """Kill every process, empty /tmp and /var/run, and boot. Calls are turned away meanwhile."""
        is_locked_out, self._front.is_locked_out = self._front.is_locked_out, lambda: True
        self._system.halt()
        self._machine.empty_volatile_folders()
        self.boot()
        self._front.is_locked_out = is_locked_out

    def cron(self) -> None:
        """Run the jobs in /etc/cron.d, as when a minute begins, and wait for them."""
        for process in [self._system.detach(command) for command in self._machine.cron_jobs()]:
            process.wait(60)

    def kill_detached(self) -> None:
        """Kill the scripts that run outside any request."""
        for script in list(self._system.detached):
            script.process.kill()
            script.process.wait()

    def change_password(self, password: str) -> None:
        """Accept another password; `env` and `password` keep the first."""
        self._front.password = password

    def carp(self, status: str) -> None:
        """Set the state of every CARP address: MASTER (the default), BACKUP or INIT."""
        self._machine.carp = status

    def fail_over(self, status: str) -> None:
        """Set the state of every CARP address, and let HAProxy follow it as on a real takeover."""
        self.carp(status)
        self._services["haproxy"].follow_carp(self.config())

    def crash(self, service: str) -> None:
        """End a daemon, as a crash would."""
        self._services[service].stop()

    def mark_dirty(self, name: str) -> None:
        """Leave the flag of a saved but unapplied edit: `haproxy.conf`, `unbound`, `hosts` or `aliases`."""
        (self.varrun_path / f"{name}.dirty").touch()

    # Faults

    def inject(self, point: str, action: str | int, skip: int = 0, times: int = 1, service: str | None = None) -> Fault:
        """Plant a fault that lets `skip` passes of the point go by, then fires `times` times."""
        return self._system.faults.add(Fault(point, str(action), skip, times, service))

    def ignore_restarts(self, service: str, times: int = 1) -> None:
        """Make the next restarts of a service report success and leave the daemon as it is."""
        self._services[service].ignored_restarts = times

    def clear_faults(self) -> None:
        """Remove the faults and canned replies that are left, and release paused scripts."""
        self._system.faults.clear()
        self._front.canned.clear()

    def respond(self, status: int, body: str | bytes, headers: dict[str, str] | None = None, times: int = 1) -> None:
        """Answer the next requests with this, without running PHP."""
        content = body.encode() if isinstance(body, str) else body
        self._front.canned.extend([Reply(status, content, headers or {})] * times)

    def lock_out(self, address: str) -> None:
        """Drop new connections while a loaded alias has this address. One that is open still gets its reply."""
        self._front.is_locked_out = lambda: any(address in members for members in self.tables.values())

    def connect_from(self, interface: str, address: str) -> None:
        """Say where the loaded rules see XML-RPC clients. At first they are in the middle of the LAN's network."""
        self._services["filter"].pusher = interface, address

    def occupy(self, addr: str, port: int) -> socket.socket:
        """Make a port busy, so that HAProxy cannot bind it, until the returned socket is closed."""
        return self._cleanup.enter_context(socket.create_server(self._machine.addresses.bind(addr, port)))

    def wait_queued(self, calls: int, timeout: float = 20) -> None:
        """Wait until that many running calls have loaded the configuration, and hold or await the XML-RPC lock."""
        wait_until(lambda: len(self._system.queued) >= calls, f"{calls} calls to reach the lock", timeout)

    def wait_idle(self, timeout: float = 30) -> None:
        """Wait until no script and no background reload is running."""
        self._machine.wait_idle(timeout)

    # Services

    def running(self, service: str) -> bool:
        """Tell whether a service is up."""
        return bool(self._services[service].running)

    @property
    def haproxy_cfg(self) -> str:
        """The live haproxy.cfg, with the configuration's own addresses."""
        return str(self._services["haproxy"].text)

    @property
    def frr(self) -> Frr:
        """FRR, for `run_real` and `routes`."""
        return self._services["frr"]  # type: ignore[no-any-return]

    @property
    def frr_conf(self) -> str:
        """The last frr.conf."""
        return str(self._services["frr"].text)

    @property
    def bgpd_conf(self) -> str:
        """OpenBGPD's last bgpd.conf."""
        return str(self._services["openbgpd"].text)

    @property
    def tables(self) -> dict[str, list[str]]:
        """The members of each firewall alias, as last loaded."""
        return dict(self._services["filter"].tables)

    @property
    def ruleset(self) -> str:
        """The text of the loaded rules."""
        return str(self._services["filter"].text)

    def pfctl(self, *arguments: str) -> list[str]:
        """Run `pfctl`, as the administrator would, and return its lines."""
        return list(self._services["filter"].pfctl(*arguments)[1])

    @property
    def frr_running(self) -> list[str]:
        """The lines of FRR's running configuration. A test may change them, as an administrator would in vtysh."""
        return self._services["frr"].loaded  # type: ignore[no-any-return]

    def check_frr(self) -> bool:
        """Return True if FRR's own parser accepts frr.conf, and raise AssertionError with its words if not."""
        self._services["frr"].parse()
        return True

    def endpoint(self, addr: str, port: int) -> Endpoint:
        """Return the loopback host and port at which HAProxy serves an example address."""
        return self._services["haproxy"].endpoint(addr, int(port))  # type: ignore[no-any-return]

    def server_endpoint(self, addr: str, port: int) -> Endpoint:
        """Return the loopback host and port that HAProxy dials for a server's example address."""
        return self._machine.addresses.server(addr, int(port))

    def origin(
        self, addr: str, port: int, name: str, tls: bool = False, proxy_protocol: bool = False
    ) -> traffic.Origin:
        """Stand a server at an example address. Start it before HAProxy, or health checks mark it down at first."""
        origin = traffic.Origin(self.server_endpoint(addr, port), name, secure=tls, proxy_protocol=proxy_protocol)
        self._cleanup.callback(origin.close)
        return origin

    def get(
        self,
        addr: str,
        port: int,
        host: str | None = None,
        path: str = "/",
        sni: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> traffic.Response:
        """Send a request through HAProxy; over TLS if `sni` is given, where "" sends no name."""
        connection = socket.create_connection(self.endpoint(addr, port), timeout=20)
        return traffic.get(connection, host or sni or addr, path, sni, headers or {})

    def presented(self, addr: str, port: int, sni: str = "") -> str | None:
        """Return the common name of the certificate that HAProxy presents. No request is sent."""
        return traffic.presented(self.endpoint(addr, port), sni)

    def dns_endpoint(self, service: str = "unbound") -> Endpoint:
        """Return the loopback host and port of `unbound` or `dnsmasq`."""
        return self._services[service].endpoint  # type: ignore[no-any-return]

    def resolve(self, name: str, rdtype: str = "A", service: str = "unbound") -> list[str]:
        """Ask `unbound` or `dnsmasq`; raises ConnectionRefusedError if it is not running."""
        if not self.running(service):
            self.wait_idle()
        return list(self._services[service].resolve(name, rdtype))
