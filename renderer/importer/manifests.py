"""Resources into the files of their ConfigMaps."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from renderer.cluster import emitter
from renderer.cluster.objects import DECLARATIVE_LABEL
from renderer.errors import PfgitopsError, Problem
from renderer.files import holds, replace_files
from renderer.importer.candidates import Candidate
from renderer.shapes import Record


def manifest(name: str, namespace: str, resources: list[Record]) -> str:
    """A declarative ConfigMap, as YAML."""
    metadata = {"name": name, "namespace": namespace, "labels": dict([DECLARATIVE_LABEL])}
    data = {"data": emitter.dump({"resources": resources})}
    return emitter.dump({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def manifest_files(candidates: Iterable[Candidate], namespace: str) -> dict[str, bytes]:
    """Each file by its name."""
    homes = defaultdict(list)
    for candidate in candidates:
        homes[candidate.home].append(candidate.resource)
    return {f"{home}.yaml": manifest(home, namespace, _joined(*homes[home])).encode() for home in sorted(homes)}


def _joined(first: Record, second: Record | None = None) -> list[Record]:
    """A name that is in both DNS services is one resource, if they agree on it."""
    if second is None:
        return [first]
    both = {"dnsBackends": first["dnsBackends"] | second["dnsBackends"]}
    return [first | both] if first | both == second | both else [first, second]


def write_new(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Write the files that are not there yet, and give their paths. If another file is in the way, write none."""
    new = {folder / name: content for name, content in files.items() if not holds(folder / name, content)}
    message = "already exists with other content, so nothing was written. Move it away, or give -o another folder."
    if in_the_way := [Problem("error", message, str(path)) for path in new if os.path.lexists(path)]:
        raise PfgitopsError(*in_the_way)
    replace_files(new)
    return list(new)
