"""From inputs to entries, and to the snapshot that gives them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from renderer.cluster.cluster import ON_DEMAND_TYPES, Cluster, Demand
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.core import ConfigMap
from renderer.cluster.manifests import read_manifests
from renderer.cluster.snapshot import read_snapshot, with_remembered_address
from renderer.errors import PfgitopsError, Problem, Problems
from renderer.fragments.overrides import Overrides
from renderer.fragments.templates import Templates
from renderer.pfsense.kinds import Entry
from renderer.plugins.model.context import RenderContext
from renderer.plugins.registry import needed_kinds, run_plugins
from renderer.project.passwords import refuse_passwords
from renderer.project.settings import Settings, settings_among

if TYPE_CHECKING:
    from renderer.cluster.watch import Watches

# Reads the cluster afresh. It is told whether the controller's ConfigMap is wanted too, and which kinds are needed.
Observer = Callable[[Problems, bool, Demand], Cluster]


def live_observer(kubeconfig: Path | None, context: str | None, watches: "Watches | None" = None) -> Observer:
    """An observer of the live cluster, which has `watches` follow the kinds that turn out to be needed."""
    from renderer.cluster.api import Api  # noqa: PLC0415 - the kubernetes package is slow to import
    from renderer.cluster.live import read_live  # noqa: PLC0415

    api = watches.api if watches else Api(kubeconfig, context)  # so that every render reads the watched cluster

    def observe(problems: Problems, configuration: bool, demand: Demand) -> Cluster:  # noqa: FBT001
        cluster = read_live(api, problems, with_configuration=configuration, demand=demand)
        if watches:
            watches.follow(demand(cluster))
        return cluster

    return observe


@dataclass(frozen=True)
class Rendering:
    """The result: the entries, and the cluster's objects that they were made from.

    `texts` are the fragments that the user's templates wrote, by their entries' names.
    """

    settings: Settings
    entries: list[Entry]
    observed: Cluster
    context: RenderContext
    texts: dict[str, str]


@dataclass(frozen=True)
class RenderInputs:
    """What to render. `files` replace the settings' sources and snapshot; `observer` replaces the snapshot alone."""

    settings: Settings | None
    files: Sequence[Path] = ()
    observer: Observer | None = None
    snapshot: Path | None = None
    keep_going: bool = False

    def render(self, problems: Problems) -> Rendering:
        """Read everything and run the plugins. Raises all the errors together."""
        settings = self.settings or Settings()
        if not (self.files or self.observer or settings.sources or self.snapshot):
            raise PfgitopsError("there is nothing to read. Give -f or --live, or set `sources` in pfgitops.yaml.")
        paths, snapshot = (self.files, None) if self.files else (settings.sources, settings.snapshot)
        manifests = read_manifests(paths, problems, may_be_empty=not self.files, snapshot=snapshot)
        from_manifests = len(problems)
        attempts = _KeepGoing(self, manifests, self._observed(manifests, problems))
        if any(not error.subject for error in problems.errors):
            problems.stop_on_errors()  # what a broken file holds would be reported as missing
        if self.keep_going:
            problems[:] = [
                *attempts.set_aside(problems[:from_manifests], attempts.drop_manifest),
                *attempts.set_aside(problems[from_manifests:], attempts.drop_observed),
            ]
        return attempts.settle(problems)

    def _needed(self, manifests: Cluster, observed: Cluster) -> Collection[type[KubeObject]]:
        cluster = observed.overlaid(manifests)
        try:
            return needed_kinds((self.settings or settings_among(cluster, Problems())).plugins, cluster)
        except PfgitopsError:
            return ()  # the settings' faults are reported when rendering reads them

    def _observed(self, manifests: Cluster, problems: Problems) -> Cluster:
        if self.observer:
            observed = self.observer(problems, self.settings is None, partial(self._needed, manifests))
            unneeded = set(ON_DEMAND_TYPES).difference(self._needed(manifests, observed))
            observed = replace(observed, objects={o.subject: o for o in observed if type(o) not in unneeded})
        else:
            observed = read_snapshot(self.snapshot, problems) if self.snapshot else Cluster()
        if self.settings is None:
            return observed
        useful = (found for found in observed if not isinstance(found, ConfigMap) or found.is_declarative)
        return replace(observed, objects={found.subject: found for found in useful})


class _KeepGoing:
    """Renders, and with `keep_going` sets aside the objects in error and renders again until none is left."""

    def __init__(self, inputs: RenderInputs, manifests: Cluster, observed: Cluster) -> None:
        self.inputs, self.manifests, self.observed = inputs, manifests, observed
        self.previous = cache(self._read_previous)

    def _read_previous(self) -> Cluster:
        path = self.inputs.snapshot
        return read_snapshot(path, Problems()) if self.inputs.observer and path and path.exists() else Cluster()

    def settle(self, problems: Problems) -> Rendering:
        for waiting in [found for found in self.observed if found.lacks_address()]:
            known = self.previous().objects.get(waiting.subject)
            self.observed.objects[waiting.subject] = with_remembered_address(waiting, known, problems)
        settings = self.inputs.settings or settings_among(self.observed.overlaid(self.manifests), problems)
        overrides = Overrides.read(settings.templates, problems) if settings.templates else None
        while True:
            unsafe, found = Problems(), Problems()
            if self.inputs.observer:
                refuse_passwords(self.observed, unsafe)
            if unsafe and self.inputs.keep_going:
                problems += self.set_aside(unsafe, self.drop_observed)
                continue
            templates = Templates(settings.owner, overrides, settings.variables)
            context = self._context(settings, templates, found)
            entries = run_plugins(context)
            if not (found.errors and self.inputs.keep_going and all(map(self._is_of_an_object, found.errors))):
                problems += dict.fromkeys([*unsafe, *found])
                problems.stop_on_errors()
                return Rendering(settings, entries, self.observed, context, templates.texts)
            problems += self.set_aside(found.errors, self._drop)

    def _context(self, settings: Settings, templates: Templates, problems: Problems) -> RenderContext:
        cluster = self.observed.overlaid(self.manifests)
        return RenderContext(
            cluster,
            settings.owner,
            settings.plugins,
            settings.external_frontends,
            problems,
            settings.policy,
            templates=templates,
        )

    def _is_of_an_object(self, error: Problem) -> bool:
        return error.subject in self.manifests.objects or error.subject in self.observed.objects

    @staticmethod
    def set_aside(found: Sequence[Problem], drop: Callable[[str], str]) -> list[Problem]:
        """Drop each object in error once, and give the errors as warnings that say what became of it."""
        fates = {subject: drop(subject) for subject in {p.subject for p in found if p.severity == "error"}}
        return [
            replace(p, severity="warning", message=f"{p.message} {fates[p.subject]}") if p.severity == "error" else p
            for p in found
        ]

    def _drop(self, subject: str) -> str:
        return self.drop_manifest(subject) if subject in self.manifests.objects else self.drop_observed(subject)

    def drop_manifest(self, subject: str) -> str:
        self.manifests.objects.pop(subject, None)
        return "The cluster's version is used." if subject in self.observed.objects else "The object is left out."

    def drop_observed(self, subject: str) -> str:
        current, previous = self.observed.objects.pop(subject, None), self.previous().objects.pop(subject, None)
        if previous is None or previous == current:
            return "The object is left out."
        self.observed.objects[subject] = previous
        return "The object's previous version is kept."
