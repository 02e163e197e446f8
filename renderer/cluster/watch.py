"""Noticing that the cluster has changed. What it then holds is read afresh, so no event has to be applied."""

import json
import logging
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from http import HTTPStatus

from renderer.cluster.api import Api, ApiError
from renderer.cluster.cluster import CORE_TYPES, STANDARD_TYPES
from renderer.cluster.discovery import Discovery
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.live import list_query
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


class Watches:
    """The watches of one cluster, each in a thread that ends with its current request."""

    def __init__(self, api: Api, *, with_configuration: bool) -> None:
        self.api, self.with_configuration = api, with_configuration
        self.changes, self.stop = Changes(), threading.Event()
        self.needed: set[type[KubeObject]] = set()
        self._started: set[type[KubeObject]] = set()

    def follow(self, needed: Collection[type[KubeObject]]) -> None:
        """Watch these kinds, which the plugins need, as well as the standard ones."""
        self.needed = {*CORE_TYPES, *needed}
        for kind in {*STANDARD_TYPES, *needed} - self._started:
            self._started.add(kind)
            for group in kind.groups()[:1] if kind in CORE_TYPES else kind.groups():
                threading.Thread(target=_Watch(self, kind, group).run, daemon=True).start()


@contextmanager
def watching(api: Api, *, with_configuration: bool) -> Iterator[Watches]:
    """Watch the standard kinds, and any others that `follow` is given."""
    watches = Watches(api, with_configuration=with_configuration)
    watches.follow(())
    try:
        yield watches
    finally:
        watches.stop.set()


class _Watch:
    def __init__(self, watches: Watches, kind: type[KubeObject], group: str) -> None:
        self.watches, self.kind, self.group = watches, kind, group
        self.api, self.changes, self.stop = watches.api, watches.changes, watches.stop
        query = list_query(kind, with_configuration=watches.with_configuration)
        self.query = query | {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(_WATCH_SECONDS)}
        self.version = ""
        self.known: dict[str, KubeObject | None] = {}
        self.failures, self.reported = 0, False

    def run(self) -> None:
        while not self.stop.is_set():
            try:
                if path := Discovery(self.api).path(self.kind, self.group):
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
        if self.kind in self.watches.needed and not (self.reported or self.stop.is_set()):
            self.reported = True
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
        self.failures, self.reported = 0, False

    def _event(self, line: bytes) -> tuple[str, Record]:
        try:
            event = json.loads(line)
            action, raw = event["type"], event["object"]
            if action == "ERROR":
                raise ApiError(f"the cluster ended it with {quoted(raw.get('message'))}.", raw.get("code"))
            self.version, self.failures, self.reported = raw["metadata"]["resourceVersion"], 0, False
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
