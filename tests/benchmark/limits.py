"""What it costs to refuse a file that is over a limit."""

from tests.benchmark.commands import ENVIRONMENT, PFGITOPS
from tests.benchmark.measure import run

_INPUTS = {
    "too many aliases": lambda: "- &a x\n" + "- *a\n" * 1_000_001,
    "too many values": lambda: "- {a: b}\n" * 11_000_000,
    "too many values in JSON": lambda: "[" + '{"a":"b"},' * 9_000_000 + "1]",
    "too deep at its very end": lambda: "- {a: b}\n" * 740_000 + "- " + "[" * 101 + "]" * 101,
    "too many bytes": lambda: "#" * 100_000_001,
}


def refusals(folder):
    """The cost of each refusal, from one run."""
    costs, path = {}, folder / "refused.yaml"
    for name, text in _INPUTS.items():
        path.write_text(text())
        command = [*PFGITOPS, "render", "-f", path, "-o", folder / "refused"]
        costs[name] = run(command, folder, ENVIRONMENT, refusal="limit of")
    return costs
