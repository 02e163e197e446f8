"""Applying plans to firewalls: the first alone, then the rest, until one fails or a signal arrives.

Each transaction runs in a thread of its own. Signals go to the main thread, so none can break into one.
"""

import logging
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue

from renderer.errors import GuardError, PfgitopsError, UnknownStateError
from renderer.pusher.applying.firewall import Checks, deliver
from renderer.pusher.model import RECOVERY_HINT, Target
from renderer.pusher.planning.plan import Plan

_FAILED = {
    PfgitopsError.exit_code: "failed; it has its previous entries",
    GuardError.exit_code: "refused; nothing was changed",
    UnknownStateError.exit_code: "state unknown; look at it",
}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    """How one firewall ended."""

    firewall: str
    text: str
    error: PfgitopsError | None = None

    def __str__(self) -> str:
        return f"{self.firewall}: {self.text}."


def _failed(firewall: str, error: PfgitopsError) -> Result:
    return Result(firewall, _FAILED[error.exit_code], error)


class Rollout:
    """One run over all firewalls."""

    def __init__(self, work: Sequence[tuple[Target, Plan]], checks: Checks, jobs: int) -> None:
        self._work, self._checks, self._jobs = work, checks, jobs
        self._waiting = deque((target, plan) for target, plan in work if not plan.is_empty)
        self._running: list[str] = []
        self._ended: list[Result] = []
        self._events: SimpleQueue[Result | None] = SimpleQueue()  # None is a signal
        self._stop = threading.Event()

    def interrupt(self, *_: object) -> None:
        """The signal handler. It takes no lock, since it can run between any two steps of the main thread."""
        self._events.put(None)

    def run(self) -> Iterator[Result]:
        """One result for each firewall, as soon as it is known."""
        yield from (Result(target.name, "nothing to do") for target, plan in self._work if plan.is_empty)
        while self._running or (self._waiting and self._may_start):
            if self._events.empty():
                self._start_more()
            for result in self._next_results():
                self._running.remove(result.firewall)
                self._ended.append(result)
                yield result
        yield from (Result(target.name, "not begun; nothing was changed") for target, _ in self._waiting)

    def error(self) -> PfgitopsError | None:
        """Everything that went wrong, with the gravest exit code. A guard's code promises that nothing changed."""
        errors = [(result.firewall, result.error) for result in self._ended if result.error]
        problems = [
            replace(problem, file=firewall) if len(self._work) > 1 else problem
            for firewall, error in errors
            for problem in error.problems
        ]
        if any(isinstance(error, UnknownStateError) for _, error in errors):
            return UnknownStateError(*problems)
        if errors:
            only_refusals = all(isinstance(result.error, GuardError) for result in self._ended)
            return GuardError(*problems) if only_refusals else PfgitopsError(*problems)
        if self._waiting:
            names = ", ".join(target.name for target, _ in self._waiting)
            return PfgitopsError(f"interrupted before {names}. Run this again to finish.")
        return None

    @property
    def _may_start(self) -> bool:
        return not (self._stop.is_set() or any(result.error for result in self._ended))

    def _start_more(self) -> None:
        while self._waiting and self._may_start and len(self._running) < (self._jobs if self._ended else 1):
            target, plan = self._waiting.popleft()
            self._running.append(target.name)
            threading.Thread(target=self._apply, args=(target, plan), daemon=True).start()

    def _next_results(self) -> list[Result]:
        try:
            event = self._events.get(timeout=0.2)  # on Windows, no signal is handled during the wait
        except Empty:
            return []
        if event:
            return [event]
        if self._stop.is_set():
            error = UnknownStateError(f"left without waiting, so the transaction's outcome is unknown. {RECOVERY_HINT}")
            return [_failed(firewall, error) for firewall in self._running]
        self._stop.set()
        log.warning("interrupted: waiting for the running transaction. Interrupt again to leave with exit 5.")
        return []

    def _apply(self, target: Target, plan: Plan) -> None:
        try:
            result = Result(target.name, deliver(target, plan.transaction, self._checks, self._stop))
        except PfgitopsError as error:
            result = _failed(target.name, error)
        except Exception as error:  # noqa: BLE001 - exit 1 would claim that nothing changed
            message = f"pfgitops itself failed ({type(error).__name__}), so the outcome is unknown. {RECOVERY_HINT}"
            result = _failed(target.name, UnknownStateError(message))
        self._events.put(result)
