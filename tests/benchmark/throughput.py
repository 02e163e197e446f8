"""Requests a second through the lab's HAProxy, for each layout of the rules."""

import contextlib
import re
import statistics
import subprocess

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
_EDGE = declared(frontend("web"), backend("ingress", advanced_backend="http-request return status 200"))


def _entries(hosts, *, compact):
    problems = Problems()
    objects = [_EDGE, *(ingress(f"apps/app-{number:05}", host) for number, host in enumerate(hosts))]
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


def _rate(firewall, host, seconds):
    address, port = firewall.endpoint("203.0.113.1", 80)
    command = [require("wrk"), "-t1", "-c16", f"-d{seconds}s", "-H", f"Host: {host}", f"http://{address}:{port}/"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in output:
        raise RuntimeError(f"requests were not routed: {output}")
    return float(re.search(r"Requests/sec:\s*(\S+)", output)[1])


def rates(folder, number, rounds, seconds):
    """The median rate of each layout, asking for the middle one of `number` hosts."""
    hosts = [f"app-{each}.example.com" for each in range(number)]
    layouts = {
        "controller": _as_the_controller(hosts),
        "default": _entries(hosts, compact=False),
        "compact": _entries(hosts, compact=True),
    }
    with contextlib.ExitStack() as stack:
        firewalls = {}
        for name, entries in layouts.items():
            (folder / f"{name}-{number}").mkdir()
            firewalls[name] = Firewall(folder / f"{name}-{number}", _config(entries))
            stack.callback(firewalls[name].stop)
            firewalls[name].boot()
        turns = [
            {name: _rate(each, hosts[number // 2], seconds) for name, each in firewalls.items()} for _ in range(rounds)
        ]
    return {name: statistics.median(turn[name] for turn in turns) for name in layouts}
