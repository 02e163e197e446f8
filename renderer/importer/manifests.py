"""The ConfigMap files that hold the imported resources."""

from collections import defaultdict
from collections.abc import Iterable

from renderer import yaml_writer
from renderer.cluster.kinds.config_map import DECLARATIVE_LABEL
from renderer.importer.candidates import Candidate
from renderer.shapes import Record


def manifest(name: str, namespace: str, resources: list[Record]) -> str:
    """A declarative ConfigMap, as YAML."""
    metadata = {"name": name, "namespace": namespace, "labels": dict([DECLARATIVE_LABEL])}
    data = {"data": yaml_writer.dump({"resources": resources})}
    return yaml_writer.dump({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def manifest_files(candidates: Iterable[Candidate], namespace: str) -> dict[str, bytes]:
    """The content of each ConfigMap's file, by file name."""
    resources = defaultdict(list)
    for candidate in candidates:
        resources[candidate.config_map_name].append(candidate.resource)
    return {f"{name}.yaml": manifest(name, namespace, _joined(resources[name])).encode() for name in sorted(resources)}


def _joined(resources: list[Record]) -> list[Record]:
    """The resources of one ConfigMap. A name in both DNS services becomes one resource, if they agree on it."""
    if [resource["type"] for resource in resources] != ["dns-host"] * 2:
        return resources
    first, second = resources
    both = {"dnsBackends": first["dnsBackends"] | second["dnsBackends"]}
    return [first | both] if first | both == second | both else [first, second]
