"""What the commands cost on one cluster."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from unittest import mock

from renderer import yaml_writer
from renderer.cluster.discovery import list_path
from renderer.cluster.kinds.ingress import Ingress
from renderer.cluster.kinds.node import Node
from renderer.cluster.kinds.service import Service
from tests.benchmark.measure import in_turns, run
from tests.benchmark.objects import PLUGINS, generate
from tests.lab import Firewall, require
from tests.lab.haproxy.daemon import HAProxy
from tests.support import EMPTY_FIREWALL, FIXTURES, ROOT, Repo

PFGITOPS = [sys.executable, "-m", "renderer"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}
_LOAD = "import sys; from ruamel.yaml import YAML; list(YAML(typ='safe').load_all(open(sys.argv[1], 'rb')))"
GIT = {f"GIT_{role}_{part}": "benchmark@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def start_up(folder, rounds):
    """`--help` and the first run, beside importing click."""
    render = ["render", "-f", FIXTURES / "first-run" / "cluster.yaml", "-o", folder / "first-run"]
    return in_turns(
        rounds,
        click=lambda: run([sys.executable, "-c", "import click"]),
        help=lambda: run([*PFGITOPS, "--help"], env=ENVIRONMENT),
        first_run=lambda: run([*PFGITOPS, *render], cwd=folder, env=ENVIRONMENT),
    )


def fill(cluster, nodes, already):
    """Add the objects that a cluster of `already` nodes lacks."""
    present = {(each["kind"], each["metadata"]["name"]) for each in generate(already)} if already else set()
    objects = [each for each in generate(nodes) if (each["kind"], each["metadata"]["name"]) not in present]
    firsts = {each["metadata"].get("namespace"): each for each in objects}
    cluster.apply(firsts.values())  # makes each namespace before the threads need it
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(cluster.apply, (each for each in objects if each is not firsts[each["metadata"].get("namespace")]))
        )


class Workload:
    """A repository that follows the cluster, and a firewall that follows the repository."""

    def __init__(self, folder, cluster):
        folder.mkdir()
        self.cluster, self.repo, self.dump = cluster, Repo(folder / "repo"), folder / "dump.yaml"
        (folder / "firewall").mkdir()
        self.firewall = Firewall(folder / "firewall", EMPTY_FIREWALL)
        self.changes = count(1)
        self.traffic = {}
        self.haproxy_seconds = 0

    def pfgitops(self, *arguments):
        return run([*PFGITOPS, *arguments], cwd=self.repo.path, env=ENVIRONMENT | self.firewall.env)

    def measure(self, rounds, only=None):
        """The cost of each command, or `only` of some. The time of HAProxy's own check and reload is taken off."""
        live = ("render", "--live", "--kubeconfig", self.cluster.kubeconfig)
        kubectl = [
            require("kubectl"),
            "--kubeconfig",
            self.cluster.kubeconfig,
            "--cache-dir",
            self.dump.with_name("cache"),
        ]
        self.firewall.boot()
        with (
            mock.patch.object(HAProxy, "check", self._timed(HAProxy.check)),
            mock.patch.object(HAProxy, "restart", self._timed(HAProxy.restart)),
        ):
            empty = self._prepare(live)
            jobs = {
                "kubectl": lambda: run([*kubectl, "get", "nodes,services,ingresses", "-A", "-o", "json"]),
                "live": lambda: self.pfgitops(*live),
                "load": lambda: run([sys.executable, "-c", _LOAD, self.dump]),
                "file": lambda: self.pfgitops("render", "-f", self.dump, "-o", "../from-file"),
                "diff": lambda: self.pfgitops("diff", empty, "HEAD", "--format", "markdown"),
                "plan": lambda: self._counted("plan", "--rev", "HEAD", "--exit-code"),
                "apply": self._apply_one_change,
            }
            return in_turns(rounds, **{name: jobs[name] for name in only or jobs})

    def _timed(self, step):
        def timed(*arguments, **options):
            start = time.perf_counter()
            result = step(*arguments, **options)
            self.haproxy_seconds += time.perf_counter() - start
            return result

        return timed

    def _prepare(self, live):
        self.repo.write("pfgitops.yaml", {"controller-id": "bench", "snapshot": "cluster.yaml", "plugins": PLUGINS})
        empty = self.repo.commit(**GIT)
        self.pfgitops(*live)
        self.repo.commit(**GIT)
        self.repo.git("gc", "--quiet")  # as in a pipeline's clone
        self.pfgitops("apply")
        lists = {kind: self.cluster.request("GET", list_path(kind))["items"] for kind in (Node, Service, Ingress)}
        heads = {kind: {"apiVersion": kind.API_VERSIONS[0], "kind": kind.__name__} for kind in lists}
        objects = [heads[kind] | item for kind, items in lists.items() for item in items]
        self.dump.write_text(yaml_writer.dump(generate(0)[0], *objects))
        self.pfgitops("render", "-f", self.dump, "-o", "../from-file")
        return empty

    def _apply_one_change(self):
        """One Ingress moves to the other backend, or back."""
        backend = "other" if next(self.changes) % 2 else "ingress"
        annotations = {"haproxy-ingress-proxy.pfsense.org/backend": backend}
        self.cluster.patch("Ingress", "team-0", "app-0", {"metadata": {"annotations": annotations}})
        self.pfgitops("render", "--live", "--kubeconfig", self.cluster.kubeconfig)
        self.repo.commit(**GIT)
        return self._counted("apply")

    def _counted(self, *arguments):
        self.firewall.reset_counts()
        self.haproxy_seconds = 0
        cost = self.pfgitops(*arguments)
        self.traffic[arguments[0]] = (self.firewall.calls, sum(self.firewall.request_sizes))
        return cost._replace(seconds=cost.seconds - self.haproxy_seconds)

    def close(self):
        self.firewall.stop()
        self.cluster.patch("Ingress", "team-0", "app-0", {"metadata": {"annotations": None}})
