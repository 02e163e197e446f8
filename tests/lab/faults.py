"""Faults that a test plants at named points of a script's way."""

import threading
from dataclasses import dataclass, field

POINTS = (
    "reload",
    "rehearse",
    "check",
    "detach",
    "before-write",
    "after-write",
    "update",
    "before-restart",
    "after-restart",
)
ACTIONS = ("error", "fatal", "die", "drop", "504", "pause", "fail", "refuse")


@dataclass
class Fault:
    """One planted fault, and the test's handle on it."""

    point: str
    action: str
    skip: int = 0
    times: int = 1
    service: str | None = None
    fired: int = 0
    _reached: threading.Event = field(default_factory=threading.Event, repr=False)
    _released: threading.Event = field(default_factory=threading.Event, repr=False)

    def reached(self, timeout: float = 20) -> bool:
        """Wait until a script has met this fault."""
        return self._reached.wait(timeout)

    def release(self) -> None:
        """Let a paused script go on."""
        self._released.set()

    def strike(self) -> None:
        """Announce that the fault was met, and hold the script there if it is a pause."""
        self._reached.set()
        if self.action == "pause":
            self._released.wait()


class Faults:
    """The faults of one firewall."""

    def __init__(self) -> None:
        self._faults: list[Fault] = []

    def add(self, fault: Fault) -> Fault:
        """Plant a fault."""
        if fault.point not in POINTS or fault.action not in ACTIONS:
            raise ValueError(f"no fault {fault.action!r} at {fault.point!r}: use one of {ACTIONS} at one of {POINTS}")
        self._faults.append(fault)
        return fault

    def due(self, point: str, service: str | None) -> list[Fault]:
        """Count one pass of a point, and return the faults that fire on it."""
        firing = []
        for fault in self._faults:
            if fault.point != point or fault.service not in {None, service}:
                continue
            if fault.skip:
                fault.skip -= 1
            elif fault.fired < fault.times:
                fault.fired += 1
                firing.append(fault)
        return firing

    def clear(self) -> None:
        """Remove every fault, and release paused scripts."""
        while self._faults:
            self._faults.pop().release()
