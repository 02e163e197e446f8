"""From inputs to entries, and to the snapshot that gives them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from renderer.cluster.cluster import Cluster, Demand
from renderer.cluster.copies import warn_of_missing_namespaces
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.cluster.manifests import read_manifests
from renderer.cluster.snapshot import read_snapshot
from renderer.errors import PfgitopsError, Problems
from renderer.fragments.carried import CARRIED_ASSERTIONS, CARRIED_PROBES
from renderer.fragments.overrides import Overrides
from renderer.fragments.templates import Templates
from renderer.fragments.writer import write_fragments
from renderer.pfsense.kinds import Entry
from renderer.plugins.model.context import RenderContext
from renderer.plugins.registry import run_plugins
from renderer.plugins.select.advice import without_snapshot_advice
from renderer.project.keep_going import Objects
from renderer.project.passwords import refuse_passwords
from renderer.project.salvage import refuse_dependents
from renderer.project.scope import Scope
from renderer.project.settings import Settings, settings_among

if TYPE_CHECKING:
    from renderer.cluster.watch import Watches

# Reads the cluster afresh. It is told whether the controller's ConfigMap is wanted too, and which kinds are needed.
Observer = Callable[[Problems, bool, Demand], Cluster]


def live_observer(kubeconfig: Path | None, context: str | None, watches: "Watches | None" = None) -> Observer:
    """An observer of the live cluster, which has `watches` follow the kinds that turn out to be needed."""
    from renderer.cluster.api import Api  # noqa: PLC0415 - urllib3 is slow to import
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

    `texts` are the fragments that the user's templates wrote, by their entries' names. `paths` hold the manifests.
    `faults` are the errors that were passed over and that the committed files still hold.
    """

    settings: Settings
    entries: list[Entry]
    observed: Cluster
    context: RenderContext
    texts: dict[str, str]
    paths: Sequence[Path] = ()
    faults: Sequence[str] = ()

    def files(self) -> dict[str, bytes]:
        """Every file of the output folder, by its path there."""
        owner = self.settings.owner
        return (
            write_fragments(self.entries, owner, self.texts, self.faults)
            | CARRIED_ASSERTIONS.file(owner, self.settings.assertions)
            | CARRIED_PROBES.file(owner, self.settings.probes)
        )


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
        manifest_problems = list(problems)
        observed = self._observed(manifests, problems)
        scope = self._scope(manifests, observed)
        manifest_problems, problems[:] = scope.relevant(manifest_problems), scope.relevant(problems)
        unreadable, known = Problems(manifest_problems).errors, len(manifest_problems)
        scope.report_unread(problems)
        manifests, observed = scope.narrowed(manifests), scope.narrowed(observed, for_snapshot=bool(self.observer))
        objects = Objects(manifests, observed, cache(self._previous))
        if any(not error.subject for error in problems.errors):
            problems.stop_on_errors()  # what a broken file holds would be reported as missing
        if self.keep_going:
            objects.set_aside(unreadable, objects.drop_manifest)
            objects.set_aside(Problems(problems[known:]).errors, objects.drop_observed)
            problems[:] = [problem for problem in problems if problem.severity != "error"]
        warn_of_missing_namespaces(manifests, objects.observed, problems)
        objects.remember_addresses(problems)
        rendering = self._settle(objects, problems)
        if self.observer and objects.warnings:
            # `render --check` has only the new snapshot, and must come to the same fragments and faults.
            objects = Objects(manifests, objects.observed, Cluster)
            objects.set_aside(unreadable, objects.drop_manifest)
            rendering = replace(self._settle(objects, Problems()), observed=rendering.observed)
        in_git = set() if self.files else {*manifests.objects, *(error.subject for error in unreadable)}
        return replace(rendering, paths=paths, faults=objects.faults(in_git))

    def _previous(self) -> Cluster:
        path = self.snapshot
        return read_snapshot(path, Problems()) if self.observer and path and path.exists() else Cluster()

    def _settle(self, objects: Objects, problems: Problems) -> Rendering:
        """Run the plugins, and with `keep_going` again and again until no object is in error."""
        settings = self.settings or settings_among(objects.cluster(), problems)
        overrides = Overrides.read(settings.templates, problems) if settings.templates else None
        while True:
            unsafe, found = Problems(), Problems()
            if self.observer:
                refuse_passwords(objects.observed, unsafe)
            if unsafe and self.keep_going:
                objects.set_aside(unsafe, objects.drop_observed)
                continue
            templates = Templates(settings.owner, overrides, settings.variables)
            context = RenderContext(
                objects.cluster(),
                settings.owner,
                settings.plugins,
                settings.external_frontends,
                found,
                settings.policy,
                templates=templates,
                separators=settings.separators,
            )
            entries = run_plugins(context)
            refuse_dependents(objects.salvages.values(), context)
            may_give_way = objects.holds if self.keep_going else objects.is_marked
            if not (found.errors and all(may_give_way(error.subject) for error in found.errors)):
                break
            objects.give_way(found.errors, context)
        told = [*chain.from_iterable(objects.warnings.values()), *unsafe, *found]
        problems += dict.fromkeys(map(without_snapshot_advice, told) if self.observer else told)
        problems.stop_on_errors()
        objects.check_access(context)
        objects.drop_barren(context)
        return Rendering(settings, entries, objects.observed, context, templates.texts)

    def _scope(self, manifests: Cluster, observed: Cluster) -> Scope:
        cluster = observed.overlaid(manifests)
        try:
            return Scope((self.settings or settings_among(cluster, Problems())).plugins, cluster)
        except PfgitopsError:
            return Scope({}, cluster)  # the settings' faults are reported when rendering reads them

    def _observed(self, manifests: Cluster, problems: Problems) -> Cluster:
        if self.observer:
            observed = self.observer(problems, self.settings is None, lambda seen: self._scope(manifests, seen).kinds)
        else:
            observed = read_snapshot(self.snapshot, problems) if self.snapshot else Cluster()
        if self.settings is None:
            return observed
        useful = (found for found in observed if not isinstance(found, ConfigMap) or found.is_declarative)
        return replace(observed, objects={found.subject: found for found in useful})
