"""Several processes that write one config.xml."""

import subprocess
import sys

from tests.support import EMPTY_FIREWALL, ROOT

# Lingers between its last check and its write, and starts only when told to.
WRITER = """
import copy, pathlib, sys, time
from renderer.pusher.model import Transaction
from renderer.pusher.targets import file

replace = file.replace_files
file.replace_files = lambda *arguments, **options: (time.sleep(0.3), replace(*arguments, **options))
target = file.FileTarget(pathlib.Path(sys.argv[1]))
state = target.read()
after = copy.deepcopy(state.config)
after["system"]["hostname"] = sys.argv[2]
print(flush=True)
input()
target.write(Transaction(state, after, "", [], {}))
"""


def test_of_two_writers_only_one_succeeds(tmp_path):
    """The file holds the winner's write, the loser is told why, and no lock file is left."""
    path = tmp_path / "config.xml"
    path.write_text(EMPTY_FIREWALL)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    writers = {
        name: subprocess.Popen([sys.executable, "-c", WRITER, path, name], cwd=ROOT, bufsize=0, **pipes)
        for name in ("first", "second")
    }
    for writer in writers.values():
        writer.stdout.readline()
    for writer in writers.values():
        writer.stdin.write(b"\n")
    errors = b"".join(writer.communicate()[1] for writer in writers.values())
    (winner,) = (name for name, writer in writers.items() if writer.returncode == 0)
    assert f">{winner}<" in path.read_text()
    assert b"was saved by someone else" in errors
    assert list(tmp_path.iterdir()) == [path]
