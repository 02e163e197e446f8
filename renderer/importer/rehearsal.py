"""The round trip, in memory: render the candidates, read the fragments back, and plan their adoption."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from renderer import yaml_reader
from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.errors import Problem, Problems, Where
from renderer.fragments.reader import Fragments, read_fragment
from renderer.fragments.templates import Templates
from renderer.fragments.writer import write_fragments
from renderer.importer.candidates import Candidate, lacks_type
from renderer.importer.manifests import manifest
from renderer.pfsense.changes import Change
from renderer.pfsense.fields import WITHHELD
from renderer.pfsense.kinds import Entry
from renderer.pfsense.order import chained
from renderer.plugins.model.context import RenderContext
from renderer.plugins.registry import run_plugins
from renderer.plugins.sources.declarative import DECLARATIVE
from renderer.pusher.model import FirewallState
from renderer.pusher.planning.options import PlanOptions
from renderer.pusher.planning.plan import make_plan
from renderer.pusher.planning.request import PlanRequest
from renderer.pusher.planning.resolve import SECRET_PREFIX
from renderer.services.dns.wildcards import WILDCARDS
from renderer.shapes import Record

MAX_BYTES = 500_000  # half of what Kubernetes allows
_OWNER = "pfgitops-import"
_WRAPPING = re.compile(r"^resources\[0\]\.?|definition\.?")


def rehearse(candidates: list[Candidate], state: FirewallState) -> None:
    """Add an objection to each candidate whose adoption would fail, or would change more than its owner."""
    problems = Problems()
    fragments = _read_back(_rechained(_render(_standing(candidates)), candidates), problems)
    secrets = {
        SECRET_PREFIX + name: "unknown" if value == WITHHELD else value
        for candidate in candidates
        for name, value in candidate.secrets.items()
    }
    plan = make_plan(PlanRequest(fragments, None, PlanOptions(adopt=True), secrets), state, "")
    errors = defaultdict(list)
    for problem in (*problems.errors, *plan.problems.errors):
        errors[problem.subject].append(_reason(problem))
    changes = {change.name: _differences(change) for change in plan.report.changes if change.action != "own"}
    for candidate in _standing(candidates):
        reasons = (reason for name in candidate.names for reason in errors[name] or changes.get(name, []))
        candidate.objections += dict.fromkeys(reasons)


def _rechained(entries: list[Entry], candidates: list[Candidate]) -> list[Entry]:
    """The entries, with notes of order that pass over the rules that were left out."""
    places = {name: place for place, candidate in enumerate(candidates) for name in candidate.names}
    bare = (replace(entry, notes={}) if entry.kind.block else entry for entry in entries)
    return chained(sorted(bare, key=lambda entry: places[entry.name]))


def _standing(candidates: Iterable[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if not candidate.objections]


def _render(candidates: list[Candidate]) -> list[Entry]:
    """The entries of the candidates that render. Each has a ConfigMap of its own, by which its problems are known."""
    problems, objects, by_subject = Problems(), [], {}
    for index, candidate in enumerate(candidates):
        if config_map := _config_map(f"candidate-{index:06}", candidate):
            objects.append(config_map)
            by_subject[config_map.subject] = candidate
    plugins: dict[str, Record] = {DECLARATIVE.name: {}}
    entries = run_plugins(
        RenderContext(Cluster.of(objects), _OWNER, plugins, {}, problems, templates=Templates(_OWNER))
    )
    made: dict[str, list[Entry]] = {subject: [] for subject in by_subject}
    found = {subject: Problems() for subject in by_subject}
    for entry in entries:
        made[entry.sources[0]].append(entry)
    for problem in problems:
        found[problem.subject].append(problem)
    for subject, candidate in by_subject.items():
        candidate.objections += _rendering_objections(candidate, made[subject], found[subject])
    return [entry for entry in entries if not by_subject[entry.sources[0]].objections]


def _config_map(name: str, candidate: Candidate) -> ConfigMap | None:
    text = manifest(name, "default", [candidate.resource])
    if (size := len(text.encode())) > MAX_BYTES:
        candidate.objections.append(f"its ConfigMap would have {size:,} bytes; the limit is {MAX_BYTES:,}. Split it.")
        return None
    return ConfigMap.read(yaml_reader.parse(text, name)[0], Problems())


def _rendering_objections(candidate: Candidate, entries: list[Entry], problems: Problems) -> list[str]:
    """A warning counts only where it explains why an entry is missing."""
    if problems.errors or sorted(entry.name for entry in entries) == candidate.names:
        return [*map(_reason, problems.errors)]
    if any(entry.kind in WILDCARDS.values() for entry in entries):
        return ["a host override cannot be a wildcard. Delete it in the GUI, and declare the name as a `dns-host`."]
    return [*map(_reason, problems)] or ["it would be rendered under another name. Save it again in the GUI."]


def _read_back(entries: list[Entry], problems: Problems) -> Fragments:
    files = write_fragments(entries, _OWNER)
    read = (
        read_fragment(entry.kind, files[f"{entry.name}.xml"].decode(), Where(problems, subject=entry.name))
        for entry in entries
    )
    return Fragments(_OWNER, {entry.name: entry for entry in read if entry})


def _reason(problem: Problem) -> str:
    field = _WRAPPING.sub("", problem.field).rstrip(".")
    return f"{field}: {problem.message}" if field else problem.message


def _differences(change: Change) -> list[str]:
    """Only the fields are named, since a value may be a secret."""
    before, after = change.before, change.after
    # The firewall itself compares a withheld password, when the entry is adopted.
    fields = ", ".join(name for name in before | after if before.get(name) not in (after.get(name), WITHHELD))
    if change.move:
        return ["adopting it would move it. Declare it by hand."]
    if not fields or (fields == "type" and lacks_type(change.kind, before)):
        return []
    return [f"rendering it would change {fields}. Correct that in the GUI, or declare the entry by hand."]
