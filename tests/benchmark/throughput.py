"""Requests a second through the lab's HAProxy, for each layout of the rules."""

import contextlib
import re
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from renderer.cluster.cluster import Cluster
from renderer.cluster.objects import read_object
from renderer.errors import Problems, Where
from renderer.fragments.templates import Templates
from renderer.pfsense import configxml
from renderer.pfsense.tree import make_list
from renderer.plugins.model.context import RenderContext
from renderer.plugins.registry import PLUGINS, run_plugins
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from tests.lab import Firewall, require
from tests.objects import backend, declared, frontend, ingress
from tests.support import EMPTY_FIREWALL

_PROXY = "haproxy-ingress-proxy"
_BACKEND = backend("ingress", advanced_backend="http-request return status 200")
# wrk asks for each host in turn, so that none is favoured by its place among the rules.
_SCRIPT = """
local requests, at = {}, 0
function init(hosts)
  for i, host in ipairs(hosts) do requests[i] = wrk.format("GET", "/", {Host = host}) end
end
function request()
  at = (at + 7919) % #requests
  return requests[at + 1]
end
"""


class Rate(NamedTuple):
    per_cpu_second: float
    per_second: float

    def __str__(self):
        return f"{self.per_cpu_second:,.0f} requests a CPU second ({self.per_second:,.0f} a second)"


def _entries(hosts, *, compact):
    problems = Problems()
    edge = declared(frontend("web", None if hosts else "ingress"), _BACKEND)
    objects = [edge, *(ingress(f"apps/app-{number:05}", host) for number, host in enumerate(hosts))]
    options = {"defaultFrontend": "web", "defaultBackend": "ingress", "compact": compact}
    plugins = {"haproxy-declarative": {}, _PROXY: PLUGINS[_PROXY].options.read(options, Where(problems))}
    job = RenderContext(
        Cluster.of(read_object(raw, "", problems) for raw in objects),
        "bench",
        plugins,
        {},
        problems,
        templates=Templates("bench"),
    )
    return [(entry.kind, entry.record) for entry in run_plugins(job)]


def _as_the_controller(hosts):
    """The default layout, with the ACL that the controller's recordings show."""
    entries = _entries(hosts, compact=False)
    for host, record in zip(hosts, (record for _, record in entries if "secondary" in record), strict=True):
        value = "hdr(host) -m reg -i ^" + host.replace(".", r"\.") + "(:[0-9]+)?$ path -m beg /"
        record["ha_acls"]["item"][0] |= {"expression": "custom", "value": value}
    return entries


def _config(entries):
    document = configxml.parse(EMPTY_FIREWALL.encode(), "config.xml")
    for kind in (BACKEND, FRONTEND):
        make_list(document.config, *kind.path).extend(record for its_kind, record in entries if its_kind is kind)
    return document.dialect.dump(document.config)


def _cpu_seconds(firewall):
    pid = (firewall.varrun_path / "haproxy.pid").read_text().strip()
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def _rate(firewall, script, hosts):
    address, port = firewall.endpoint("203.0.113.1", 80)
    command = [require("wrk"), "-t1", "-c16", "-d1s", "-s", script, f"http://{address}:{port}/", "--", *hosts]
    before = _cpu_seconds(firewall)
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in output:
        raise RuntimeError(f"requests were not routed: {output}")
    requests, per_second = re.search(r"(\d+) requests in.*Requests/sec:\s*(\S+)", output, re.DOTALL).groups()
    return Rate(int(requests) / (_cpu_seconds(firewall) - before), float(per_second))


def rates(folder, number, rounds):
    """The median rate of each layout for that many hosts."""
    hosts = [f"app-{each}.example.com" for each in range(number)]
    layouts = {
        "the controller's rules": _as_the_controller(hosts),
        "default rules": _entries(hosts, compact=False),
        "compact rules": _entries(hosts, compact=True),
        "no rules": _entries([], compact=False),
    }
    script = folder / "hosts.lua"
    script.write_text(_SCRIPT)
    with contextlib.ExitStack() as stack:
        firewalls = {}
        for index, (name, entries) in enumerate(layouts.items()):
            (folder / f"layout-{index}").mkdir()
            firewalls[name] = Firewall(folder / f"layout-{index}", _config(entries))
            stack.callback(firewalls[name].stop)
            firewalls[name].boot()
        turns = [{name: _rate(each, script, hosts) for name, each in firewalls.items()} for _ in range(rounds)]
    return {name: Rate(*map(statistics.median, zip(*(turn[name] for turn in turns), strict=True))) for name in layouts}
