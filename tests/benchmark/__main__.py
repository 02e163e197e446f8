"""Runs the benchmark, and prints each ratio beside its target."""

import contextlib
import os
import platform
import tempfile
from pathlib import Path

import click

from tests.benchmark import commands, exposure, throughput
from tests.lab import Cluster


def row(work, measured, value, target, *, at_least=False):
    met = value >= target if at_least else value <= target
    bound = "at least" if at_least else "at most"
    click.echo(f"| {work} | {measured} | {value:,.2f} | {bound} {target:g} | {'met' if met else 'MISSED'} |")


def ratio(work, costs, name, floor, target):
    row(work, f"{costs[name]} against {costs[floor]}", costs[name].seconds / costs[floor].seconds, target)


def report_commands(folder, nodes, rounds):
    (folder / "cluster").mkdir()
    results = []
    with contextlib.ExitStack() as stack:
        cluster = Cluster(folder / "cluster")
        stack.callback(cluster.stop)
        for size, already in ((nodes // 10, 0), (nodes, nodes // 10)):
            commands.fill(cluster, size, already)
            with contextlib.closing(commands.Workload(folder / f"nodes-{size}", cluster)) as workload:
                results.append(workload.measure(rounds))
    small, large = results
    ratio("`render --live` / `kubectl get`", large, "live", "kubectl", 1.25)
    row("`render --live`, MB", f"{len(workload.repo.files()) - 1:,} fragments", large["live"].megabytes, 150)
    ratio(f"`render -f` / loading the {workload.dump.stat().st_size / 1e6:.1f} MB file", large, "file", "load", 0.6)
    for name, calls in (("plan", 1), ("apply", 2)):
        ratio(f"`{name}` / `render --live`", large, name, "live", 1)
        row(f"`{name}`, calls", "", workload.traffic[name][0], calls)
    row("`apply`, kB sent", "both calls", workload.traffic["apply"][1] / 1000, 50)
    for name, label in (("live", "render --live"), ("file", "render -f"), *((n, n) for n in ("diff", "plan", "apply"))):
        ratio(f"`{label}`, large / small, time", {"large": large[name], "small": small[name]}, "large", "small", 12)
        row(f"`{label}`, large / small, memory", "", large[name].megabytes / small[name].megabytes, 10)


def report_exposure(folder, nodes, rounds):
    hosts, rules = 4 * nodes, 2 * nodes
    costs = exposure.costs(folder, hosts, rules, rounds)
    for work, name, floor, target in (
        (f"`exposure` / `plan`, {rules:,} rules and {hosts:,} hosts", "exposure", "plan", 2),
        (f"`exposure`, {10 * rules:,} / {rules:,} rules", "large", "exposure", 12),
    ):
        measured = " against ".join(f"{costs[each]} ({costs[each].cpu_seconds:.2f} s of CPU)" for each in (name, floor))
        row(work, measured, costs[name].seconds / costs[floor].seconds, target)


def report_start_up(folder, rounds):
    costs = commands.start_up(folder, rounds * 3)
    ratio("`--help` / `import click`", costs, "help", "click", 3)
    ratio("The first run's `render` / `import click`", costs, "first_run", "click", 8)


def report_throughput(folder, nodes, rounds):
    for hosts in (4 * nodes // 10, 4 * nodes):
        rates = throughput.rates(folder, hosts, rounds, seconds=2 if rounds > 1 else 1)
        for layout, target in (("default", 1), ("compact", 10 if hosts == 4 * nodes else 1)):
            measured = f"{rates[layout]:,.0f} against {rates['controller']:,.0f} requests a second"
            work = f"{hosts:,} hosts, {layout} / the controller's rules"
            row(work, measured, rates[layout] / rates["controller"], target, at_least=True)


@click.command()
@click.option(
    "--nodes", default=500, show_default=True, type=click.IntRange(10, 1000), help="The large cluster's size."
)
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(1), help="Each figure is their median.")
@click.argument("parts", nargs=-1, type=click.Choice(["commands", "exposure", "start-up", "throughput"]))
def main(nodes, rounds, parts):
    """Measure pfgitops against its floors, on the lab. By default all parts run."""
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    click.echo("| Work | Measured | Result | Target | |\n|---|---|--:|---|---|")
    with tempfile.TemporaryDirectory() as name:
        if "start-up" in parts or not parts:
            report_start_up(Path(name), rounds)
        if "commands" in parts or not parts:
            report_commands(Path(name), nodes, rounds)
        if "exposure" in parts or not parts:
            report_exposure(Path(name), nodes, rounds)
        if "throughput" in parts or not parts:
            report_throughput(Path(name), nodes, rounds)


if __name__ == "__main__":
    main()
