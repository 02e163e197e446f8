"""Noticing that the cluster has changed. What it then holds is read afresh, so no event has to be applied."""

import json
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from renderer.cluster.api import Api, ApiError
from renderer.cluster.cluster import CORE_TYPES, TYPES
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.live import gateway_paths, list_path, list_query
from renderer.errors import PfgitopsError, Problems, quoted
from renderer.shapes import Record

PAUSE = 1.0
_LONGEST_PAUSE = 30
_WATCH_SECONDS = 300
log = logging.getLogger(__name__)


class Changes:
    """Whether anything has changed since the last look. At first it has."""

    def __init__(self) -> None:
        self._changed = threading.Event()
        self._changed.set()

    def notice(self) -> None:
        self._changed.set()

    def wait(self, timeout: float | None, quiet: float, longest: float) -> None:
        """Wait for a change or the timeout; after a change, for `quiet` seconds without one, but `longest` at most."""
        changed = self._changed.wait(timeout)
        deadline = time.monotonic() + longest
        while changed:
            self._changed.clear()
            left = deadline - time.monotonic()
            changed = left > 0 and self._changed.wait(min(quiet, left))


@contextmanager
def watching(api: Api, *, with_configuration: bool) -> Iterator[Changes]:
    """Watch every kind that rendering reads, each in a thread that ends with its current request."""
    changes, stop = Changes(), threading.Event()
    for kind in TYPES:
        query = list_query(kind, with_configuration=with_configuration)
        threading.Thread(target=_Watch(api, kind, query, changes, stop).run, daemon=True).start()
    try:
        yield changes
    finally:
        stop.set()


class _Watch:
    def __init__(
        self, api: Api, kind: type[KubeObject], query: dict[str, str], changes: Changes, stop: threading.Event
    ) -> None:
        self.api, self.kind, self.changes, self.stop = api, kind, changes, stop
        self.query = query | {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(_WATCH_SECONDS)}
        self.version = ""
        self.known: dict[str, KubeObject | None] = {}
        self.failures = 0

    def run(self) -> None:
        while not self.stop.is_set():
            try:
                path = list_path(self.kind) if self.kind in CORE_TYPES else gateway_paths(self.api).get(self.kind)
                if path:
                    self._follow(path)
                else:
                    self.stop.wait(_LONGEST_PAUSE)  # its definition may be installed later
            except PfgitopsError as error:
                self._failed(error)
            self.stop.wait(min(PAUSE * 2 ** min(self.failures, 10), _LONGEST_PAUSE))

    def _failed(self, error: PfgitopsError) -> None:
        self.version = ""
        if getattr(error, "status", 0) == HTTPStatus.GONE:
            return
        if not (self.failures or self.stop.is_set()):
            log.warning("the watch of %s failed, and will be tried again: %s", self.kind.PLURAL, error)
        self.failures += 1

    def _follow(self, path: str) -> None:
        """Read one watch request's events until it ends.

        With no version to go on from, the server first sends every object, and deletions may have been missed.
        """
        query = self.query | ({"resourceVersion": self.version} if self.version else {})
        with self.api.open(path, query, _WATCH_SECONDS + self.api.timeout) as response:
            if not self.version:
                self.known.clear()
                self.changes.notice()
            for line in response:
                self._take(*self._event(line))
                if self.stop.is_set():
                    return
        self.failures = 0

    def _event(self, line: bytes) -> tuple[str, Record]:
        try:
            event = json.loads(line)
            action, raw = event["type"], event["object"]
            if action == "ERROR":
                raise ApiError(f"the cluster ended it with {quoted(raw.get('message'))}.", raw.get("code"))
            self.version, self.failures = raw["metadata"]["resourceVersion"], 0
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ApiError(f"{self.api.host} sent something that is no event. Check any proxy before it.") from None
        return action, raw

    def _take(self, action: str, raw: Record) -> None:
        """Note an event's object. Only what rendering can read counts, so a Node's heartbeat is no change."""
        if action == "BOOKMARK":
            return
        key = f"{raw['metadata'].get('namespace')}/{raw['metadata'].get('name')}"
        before = self.known.pop(key, False)
        if action != "DELETED" and self.kind.is_relevant(raw):
            self.known[key] = self.kind.read(raw, Problems())
        if self.known.get(key, False) != before:
            self.changes.notice()
