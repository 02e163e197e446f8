"""Runs the benchmark, and prints each ratio beside its target."""

import contextlib
import os
import platform
import tempfile
from pathlib import Path

import click

from tests.benchmark import commands, exposure, growth, limits, throughput
from tests.lab import Cluster


def row(work, measured, value, target=None, *, at_least=False):
    verdict = "| "
    if target is not None:
        met = value >= target if at_least else value <= target
        verdict = f"{'at least' if at_least else 'at most'} {target:g} | {'met' if met else 'MISSED'}"
    click.echo(f"| {work} | {measured} | {value:,.2f} | {verdict} |")


def ratio(work, cost, floor, target=None):
    row(work, f"{cost} against {floor}", cost.seconds / floor.seconds, target)


class Benchmark:
    """The parts, on a large cluster of that many Nodes."""

    def __init__(self, folder, nodes, rounds):
        self.folder, self.nodes, self.rounds = folder, nodes, rounds
        self.large_file = None

    def start_up(self):
        costs = commands.start_up(self.folder, self.rounds * 2 - 1)
        ratio("`--help` / `import click`", costs["help"], costs["click"], 3)
        ratio("The first run's `render` / `import click`", costs["first_run"], costs["click"], 8)

    def _workloads(self, sizes, only=None):
        """Each size's workload with its costs. The cluster grows from one size to the next."""
        (self.folder / "cluster").mkdir()
        with contextlib.ExitStack() as stack:
            cluster = Cluster(self.folder / "cluster")
            stack.callback(cluster.stop)
            for already, size in zip((0, *sizes), sizes, strict=False):
                commands.fill(cluster, size, already)
                with contextlib.closing(commands.Workload(self.folder / f"nodes-{size}", cluster)) as workload:
                    yield workload, workload.measure(self.rounds, only if size == self.nodes else _GROWING)

    def commands(self):
        *smaller, (workload, large) = self._workloads(
            [self.nodes // 10, self.nodes] if self.nodes >= 10 else [self.nodes]
        )
        self.large_file, megabytes = large["file"], workload.dump.stat().st_size / 1e6
        ratio("`render --live` / `kubectl get`", large["live"], large["kubectl"], 0.75)
        row("`render --live`, MB", f"{len(workload.repo.files()) - 1:,} fragments", large["live"].megabytes, 100)
        ratio(f"`render -f` / loading the {megabytes:.1f} MB file", large["file"], large["load"], 0.4)
        for name, target, calls in (("plan", 0.5, 1), ("apply", 1, 2)):
            ratio(f"`{name}` / `render --live`", large[name], large["live"], target)
            row(
                f"`{name}`, calls", f"{workload.traffic[name][1] / 1000:,.0f} kB sent", workload.traffic[name][0], calls
            )
        for _, small in smaller:
            for name, label in _GROWING.items():
                ratio(f"`{label}`, large / small, time", large[name], small[name], 12)
                row(f"`{label}`, large / small, memory", "", large[name].megabytes / small[name].megabytes, 10)

    def limits(self):
        if self.large_file is None:
            ((_, costs),) = self._workloads([self.nodes], only=["file"])
            self.large_file = costs["file"]
        for name, cost in limits.refusals(self.folder).items():
            ratio(f"Refusing {name} / the large `render -f`", cost, self.large_file, 2)
            row(f"Refusing {name}, MB", "", cost.megabytes, 300)

    def growth(self):
        size = max(2 * self.nodes, 10)
        costs = growth.missing_services(self.folder, size, self.rounds)
        ratio(f"{size // 2:,} missing Services among {size:,} / a tenth", costs["large"], costs["small"], 12)
        large, small = (growth.hostless_bytes(self.folder, hosts) for hosts in (size, size // 10))
        work = f"{size // 10:,} paths with no host beside {size:,} hosts / a tenth"
        row(work, f"{large:,} against {small:,} bytes", large / small, 12)

    def exposure(self):
        hosts, rules = 4 * self.nodes, 2 * self.nodes
        costs = exposure.costs(self.folder, hosts, rules, self.rounds)
        ratio(f"`exposure` / `plan`, {rules:,} rules and {hosts:,} hosts", costs["exposure"], costs["plan"], 2)
        ratio(f"`exposure`, {10 * rules:,} / {rules:,} rules", costs["large"], costs["exposure"], 12)

    def throughput(self):
        hosts = 4 * self.nodes
        rates = throughput.rates(self.folder, hosts, self.rounds * 4 - 3)
        for layout, floor, target in (
            ("compact rules", "no rules", 0.85),
            ("compact rules", "the controller's rules", 10),
            ("default rules", "the controller's rules", 1),
        ):
            work, measured = f"{hosts:,} hosts, {layout} / {floor}", f"{rates[layout]} against {rates[floor]}"
            row(work, measured, rates[layout].per_cpu_second / rates[floor].per_cpu_second, target, at_least=True)


_GROWING = {"live": "render --live", "file": "render -f", "diff": "diff", "plan": "plan", "apply": "apply"}
_PARTS = ("start-up", "commands", "limits", "growth", "exposure", "throughput")


@click.command()
@click.option("--nodes", default=500, show_default=True, type=click.IntRange(1, 1000), help="The large cluster's size.")
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(1), help="Each figure is their median.")
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
def main(nodes, rounds, parts):
    """Measure pfgitops against its floors, on the lab. By default all parts run."""
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    click.echo("| Work | Measured | Result | Target | |\n|---|---|--:|---|---|")
    with tempfile.TemporaryDirectory() as name:
        benchmark = Benchmark(Path(name), nodes, rounds)
        for part in _PARTS:
            if part in parts or not parts:
                getattr(benchmark, part.replace("-", "_"))()


if __name__ == "__main__":
    main()
