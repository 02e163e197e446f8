"""Whole processes, timed in turns."""

import statistics
import subprocess
import sys
from typing import NamedTuple

# A child starts out with its parent's peak memory, so a small process stands between the benchmark and the command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
_, status, usage = os.wait4(pid, 0)
cpu = usage.ru_utime + usage.ru_stime
print(time.perf_counter() - start, usage.ru_maxrss / 1000, cpu, os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float

    def __str__(self):
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} of CPU), {self.megabytes:.0f} MB"


def run(command, cwd=None, env=None, refusal=""):
    """The cost of one run, which must succeed, or else fail with the words in `refusal`."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(
        launcher, cwd=cwd, env=env, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL
    )
    *figures, status = done.stdout.split()
    if status != ("1" if refusal else "0") or refusal not in done.stderr:
        raise RuntimeError(f"{command} exited with {status}: {done.stderr}")
    return Cost(*map(float, figures))


def in_turns(rounds, **jobs):
    """The median times and the peak memory of each job. Taking turns spreads a busy moment over all of them."""
    costs = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            costs[name].append(job())
    return {
        name: Cost(
            statistics.median(cost.seconds for cost in runs),
            max(cost.megabytes for cost in runs),
            statistics.median(cost.cpu_seconds for cost in runs),
        )
        for name, runs in costs.items()
    }
