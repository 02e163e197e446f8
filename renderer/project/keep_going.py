"""`--keep-going`: what becomes of an object in error."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.cluster.snapshot import with_remembered_address
from renderer.errors import Problem, Problems
from renderer.plugins.model.context import RenderContext
from renderer.plugins.policy.permit import is_trusted_namespace
from renderer.plugins.sources.service import lifts_source_ranges
from renderer.project.access_guard import AccessGuard
from renderer.project.salvage import MARK, Salvage, marked
from renderer.shapes import Record

_LEFT_OUT = "The object is left out."


class Objects:
    """The objects to render. One in error gives way to the cluster's copy, then to its previous version.

    If those fail too, or ask for other firewall rules, a declarative ConfigMap is rendered in part, and any
    other object is left out.
    """

    def __init__(self, manifests: Cluster, observed: Cluster, previous: Callable[[], Cluster]) -> None:
        self.manifests = replace(manifests, objects=dict(manifests.objects))
        self.observed = replace(observed, objects=dict(observed.objects))
        self.previous = previous
        self.salvages: dict[str, Salvage] = {}
        self.warnings: dict[str, list[Problem]] = defaultdict(list)
        self._unsalvaged: list[tuple[KubeObject | None, Problems]] = []  # ConfigMaps that no plugin saw
        self._withheld: set[str] = set()  # kept for the snapshot, but not rendered
        self._newest: dict[str, tuple[KubeObject | None, KubeObject | None, int]] = {}

    def holds(self, subject: str) -> bool:
        return subject in self.manifests.objects or subject in self.observed.objects

    def cluster(self) -> Cluster:
        """The objects as the plugins get them."""
        cluster = self.observed.overlaid(self.manifests)
        for subject in self._withheld:
            cluster.objects.pop(subject, None)
        for subject, salvage in self.salvages.items():
            if isinstance(found := cluster.objects.get(subject), ConfigMap):
                cluster.objects[subject] = replace(found, salvaged=salvage.resources)
        return cluster

    def remember_addresses(self, problems: Problems) -> None:
        """Give each of the cluster's objects that has lost its address the one that it had."""
        for waiting in [found for found in self.observed if found.lacks_address()]:
            known = self.previous().objects.get(waiting.subject)
            self.observed.objects[waiting.subject] = with_remembered_address(waiting, known, problems)

    def faults(self, in_git: set[str]) -> list[str]:
        """The errors of these manifests and of what is rendered in part, without file names: those vary."""
        notes = (note for subject in in_git | self.salvages.keys() for note in self.warnings.get(subject, ()))
        return sorted({str(replace(note, file="", part="")) for note in notes})

    def is_marked(self, subject: str) -> bool:
        """Whether the snapshot says that this ConfigMap is rendered in part."""
        found = self._current(subject)
        return isinstance(found, ConfigMap) and MARK in found.annotations

    def set_aside(self, errors: Sequence[Problem], drop: Callable[[str], str]) -> None:
        """Drop each object that is in error before the plugins see it."""
        for subject, own in _by_subject(errors).items():
            if subject.startswith(f"{ConfigMap.__name__} "):
                side = self.manifests if drop == self.drop_manifest else self.observed
                self._unsalvaged.append((side.objects.get(subject), own))
        self._drop(errors, drop)

    def check_access(self, context: RenderContext) -> None:
        """Raise the errors of each ConfigMap that was set aside, if that may have opened the firewall."""
        for failed, errors in self._unsalvaged:
            if failed is None or failed.subject not in self.manifests.objects:
                AccessGuard(context).check_set_aside(failed, self._current(errors[0].subject), errors)

    def _drop(self, errors: Sequence[Problem], drop: Callable[[str], str]) -> None:
        """Drop each object in error once, and note the errors as warnings that say what became of it."""
        for subject, own in _by_subject(errors).items():
            failed = self._current(subject)
            outcome = drop(subject)
            if subject not in self.manifests.objects and lifts_source_ranges(self._current(subject), failed, own):
                outcome = "Its other version admits more clients, so the object is left out."
                if drop == self.drop_manifest:
                    self._withheld.add(subject)
                else:
                    del self.observed.objects[subject]
            self._note(own, [outcome] * len(own))

    def _current(self, subject: str) -> KubeObject | None:
        return self.manifests.objects.get(subject) or self.observed.objects.get(subject)

    def give_way(self, errors: Sequence[Problem], context: RenderContext) -> None:
        """Take the next step for each object in which the plugins found errors."""
        policy, guard = context.policy, AccessGuard(context)
        for subject, own in _by_subject(errors).items():
            if subject not in self.salvages and self.is_marked(subject):
                self._start_salvage(subject, policy)
            if subject in self.salvages:
                self._cut(subject, own, guard)
                continue
            versions = self.manifests.objects.get(subject), self.observed.objects.get(subject)
            manifest, observed, known = self._newest.setdefault(subject, (*versions, len(self.warnings[subject])))
            self._drop(own, self.drop_manifest if versions[0] else self.drop_observed)
            newest = manifest or observed
            if not (isinstance(newest, ConfigMap) and newest.is_declarative):
                continue
            if not (self.holds(subject) and guard.may_stand_in(self._current(subject), newest)):
                del self.warnings[subject][known:]  # the next rendering finds those that still matter
                self._restore(newest, observed, is_manifest=manifest is not None)
                self._start_salvage(subject, policy)

    def drop_manifest(self, subject: str) -> str:
        self.manifests.objects.pop(subject, None)
        return "The cluster's version is used." if subject in self.observed.objects else _LEFT_OUT

    def drop_observed(self, subject: str) -> str:
        current, previous = self.observed.objects.pop(subject, None), self.previous().objects.pop(subject, None)
        if previous is None or previous == current or MARK in previous.annotations:
            return _LEFT_OUT
        self.observed.objects[subject] = previous
        return "The object's previous version is kept."

    def drop_barren(self, context: RenderContext) -> None:
        """Leave out, of the snapshot too, each ConfigMap of which nothing is left."""
        for subject in self.salvages.keys() - {claim.origin.subject for claim in context.claims}:
            self._leave_out(subject)

    def _leave_out(self, subject: str) -> None:
        del self.salvages[subject]
        self.manifests.objects.pop(subject, None)
        self.observed.objects.pop(subject, None)

    def _restore(self, newest: ConfigMap, observed: KubeObject | None, *, is_manifest: bool) -> None:
        """Go back to the version that failed first."""
        if is_manifest:
            self.manifests.objects[newest.subject] = newest
        if observed:
            self.observed.objects[newest.subject] = observed if is_manifest else marked(newest)

    def _start_salvage(self, subject: str, policy: Record | None) -> None:
        found = self.manifests.objects.get(subject) or self.observed.objects[subject]
        if isinstance(found, ConfigMap):
            self.salvages[subject] = Salvage(found, is_trusted=is_trusted_namespace(policy, found.namespace))

    def _cut(self, subject: str, errors: Sequence[Problem], guard: AccessGuard) -> None:
        salvage = self.salvages[subject]
        before = list(salvage.resources)
        outcomes = salvage.cut(errors)
        lost = [old for old, new in zip(before, salvage.resources, strict=True) if old is not new]
        guard.check_left_out(salvage.config_map, None if outcomes is None else lost, errors)
        if outcomes is None:
            self._leave_out(subject)
        self._note(errors, outcomes or [_LEFT_OUT] * len(errors))

    def _note(self, errors: Sequence[Problem], outcomes: Sequence[str]) -> None:
        for error, outcome in zip(errors, outcomes, strict=True):
            self.warnings[error.subject].append(
                replace(error, severity="warning", message=f"{error.message} {outcome}")
            )


def _by_subject(errors: Sequence[Problem]) -> dict[str, Problems]:
    groups: dict[str, Problems] = defaultdict(Problems)
    for error in dict.fromkeys(errors):
        groups[error.subject].append(error)
    return groups
