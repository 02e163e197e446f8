"""Compares `pfgitops exposure` with real packets on any number of random firewalls."""

import contextlib
import tempfile
from collections import Counter
from pathlib import Path

import click

from tests.differential.compare import Trial
from tests.differential.wire import Wire
from tests.lab.network.topology import Network
from tests.support import Repo


@click.command()
@click.option("--firewalls", default=500, show_default=True, type=click.IntRange(1), help="How many to try.")
@click.option("--seed", "first", default=0, show_default=True, help="The first one's seed; the others count up.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, exists=True, path_type=Path),
    help="Save each that disagrees in this folder.",
)
def main(firewalls, first, keep):
    """Print the first disagreements on each firewall, then the totals. Exit with 1 if there is any."""
    counts = Counter(firewalls=firewalls, disagreements=0)
    with (
        tempfile.TemporaryDirectory() as name,
        contextlib.closing(Network()) as network,
        contextlib.closing(Wire(network, Path(name))) as wire,
    ):
        repo = Repo(Path(name) / "repo")
        for seed in range(first, first + firewalls):
            trial = Trial(seed, wire, repo)
            counts.update(trial.counts, disagreements=len(trial.faults))
            for fault in trial.faults[:3]:
                click.echo(f"seed {seed}: {fault}")
            if trial.faults and keep:
                (keep / f"{seed}.xml").write_text(repo.read("config.xml"))
    click.echo(", ".join(f"{count:,} {what}" for what, count in sorted(counts.items())))
    raise SystemExit(bool(counts["disagreements"]))


if __name__ == "__main__":
    main()
