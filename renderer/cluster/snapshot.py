"""The snapshot: the cluster's objects, trimmed and sorted, committed like a lock file."""

from dataclasses import replace
from pathlib import Path

from renderer import yaml_reader, yaml_writer
from renderer.cluster.cluster import Cluster
from renderer.cluster.documents import SNAPSHOT_FORMAT_KEY, unpack
from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.objects import read_object
from renderer.errors import Problems, Where, fatal
from renderer.files import read_text

FORMAT = "1"
_HEADER = "# The cluster as pfgitops last saw it. Refresh it with `pfgitops snapshot`; do not edit it.\n"


def read_snapshot(path: Path, problems: Problems) -> Cluster:
    """The objects of a snapshot, or of a `kubectl get` dump that stands in for one."""
    if not path.exists():
        raise fatal("the snapshot does not exist yet. Make it with `pfgitops snapshot`.", path)
    found = yaml_reader.parse(read_text(path), str(path), lenient=True)
    if not found:
        raise fatal("the snapshot is empty. Restore it from git, or delete it and run `pfgitops snapshot`.", path)
    metadata = found[0].get("metadata") if isinstance(found[0], dict) else None
    notes = metadata.get("annotations") if isinstance(metadata, dict) else None
    notes = notes if isinstance(notes, dict) else {}
    if notes.get(SNAPSHOT_FORMAT_KEY, FORMAT) != FORMAT:
        raise fatal(f"has format {notes[SNAPSHOT_FORMAT_KEY]!r}; this pfgitops reads {FORMAT}. Upgrade pfgitops.", path)
    raws = (raw for document in found for raw in unpack(document, Where(problems, str(path))))
    return Cluster.of(obj for raw in raws if (obj := read_object(raw, str(path), problems)))


def snapshot_text(cluster: Cluster) -> str:
    """The file's text."""
    items = [obj.body for obj in sorted(cluster, key=lambda obj: (obj.kind, obj.namespace, obj.name))]
    metadata = {"annotations": {SNAPSHOT_FORMAT_KEY: FORMAT}}
    return _HEADER + yaml_writer.dump({"apiVersion": "v1", "kind": "List", "metadata": metadata, "items": items})


def with_remembered_address(fresh: KubeObject, previous: KubeObject | None, problems: Problems) -> KubeObject:
    """The object, with its last address if it has lost it: ingress controllers blank their status on a restart."""
    if previous is None or not fresh.lacks_address() or not previous.status or previous.lacks_address():
        return fresh
    fresh.where(problems).warn("has lost its address, so it keeps the last one. Delete the object to drop that.")
    return replace(fresh, body=fresh.body | {"status": previous.status})
