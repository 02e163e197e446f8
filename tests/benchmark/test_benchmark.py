"""The benchmark still runs. Its times are not judged here."""

import pytest
from click.testing import CliRunner

from tests.benchmark.__main__ import main
from tests.lab import require


@pytest.mark.lab
def test_a_tiny_run_prints_every_row_and_counts_the_calls(monkeypatch):
    """A plan takes one call and an apply two, at any size. So small a cluster has no tenth to compare with."""
    for program in ("kube-apiserver", "kubectl", "php", "haproxy", "wrk"):
        require(program)
    monkeypatch.setattr("tests.benchmark.limits._INPUTS", {"too deep": lambda: "[" * 101 + "]" * 101})
    result = CliRunner().invoke(main, ["--nodes", "2", "--rounds", "1"], catch_exceptions=False)

    rows = {
        cells[1]: cells[3] for line in result.output.splitlines()[4:] if (cells := line.replace(" | ", "|").split("|"))
    }
    rows = {work.strip(): float(value.replace(",", "")) for work, value in rows.items()}
    assert len(rows) == 18
    assert (rows["`plan`, calls"], rows["`apply`, calls"]) == (1, 2)
