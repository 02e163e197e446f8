"""Advice on the snapshot, which is no help when the cluster itself has just been read."""

from dataclasses import replace

from renderer.errors import Problem

NEEDS_SNAPSHOT = "If this is a manifest, only the cluster knows that: a snapshot is needed (`pfgitops snapshot`)."
IF_NEW = "If it is new, refresh the snapshot."
UP_TO_DATE = "Is the snapshot up to date?"
AND_REFRESH = ", and refresh the snapshot"


def without_snapshot_advice(problem: Problem) -> Problem:
    """A problem as a live render tells it. The faults that are stored keep the advice, so that `--check` agrees."""
    message = problem.message
    for advice in (f" {NEEDS_SNAPSHOT}", f" {IF_NEW}", f" {UP_TO_DATE}", AND_REFRESH):
        message = message.replace(advice, "")
    return replace(problem, message=message)
