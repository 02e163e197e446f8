"""Everything that a migration reads from files and from the cluster, in one pass over each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from renderer import yaml_reader
from renderer.cluster.cluster import STANDARD_TYPES, Cluster
from renderer.cluster.documents import unpack
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.cluster.manifests import raw_objects
from renderer.cluster.objects import read_object
from renderer.errors import PfgitopsError, Problems, Where
from renderer.files import read_text
from renderer.pfsense import tree
from renderer.plugins.registry import PLUGINS
from renderer.shapes import Record

if TYPE_CHECKING:
    from renderer.cluster.api import Api

_KINDS = [kind.__name__ for kind in STANDARD_TYPES]  # the controller read no others


@dataclass(frozen=True)
class ControllerDocument:
    """A ConfigMap's `data`, or the `config` of Helm values, which have no name. `text` is their whole file."""

    data: Record = field(repr=False)
    file: str
    namespace: str = ""
    name: str = ""
    text: str = field(default="", repr=False)

    @classmethod
    def of_config_map(cls, raw: Record, file: str = "") -> "ControllerDocument":
        data = raw["data"] if isinstance(raw.get("data"), dict) else {}
        return cls(data, file, tree.text(raw, "metadata", "namespace") or "default", tree.text(raw, "metadata", "name"))

    @property
    def is_configuration(self) -> bool:
        config = tree.text(self.data, "config")
        return bool(self.name) and "plugins" in config and any(word in config for word in ("controller-id", *PLUGINS))

    @property
    def is_store(self) -> bool:
        return self.name.endswith("-store") and (not self.data or _names_a_plugin(self.data))

    def __str__(self) -> str:
        return f"ConfigMap {self.namespace}/{self.name}" if self.name else f"the Helm values in {self.file}"


@dataclass
class MigrationInputs:
    """The objects to render, and the candidates for the controller's configuration and state."""

    cluster: Cluster = field(default_factory=Cluster)
    values: list[ControllerDocument] = field(default_factory=list)
    configurations: dict[str, ControllerDocument] = field(default_factory=dict)
    stores: dict[str, ControllerDocument] = field(default_factory=dict)

    def read_cluster(self, api: "Api", problems: Problems) -> None:
        from renderer.cluster import live  # noqa: PLC0415 - urllib3 is slow to import
        from renderer.cluster.discovery import list_path  # noqa: PLC0415

        self.cluster = live.read_live(api, problems)
        for document in live.read_list(api, ConfigMap, list_path(ConfigMap), {}, _controller_documents):
            self._keep(document)

    def read_files(self, paths: Sequence[Path], problems: Problems) -> None:
        """Lay the files' objects over what was read before, manifests last."""
        objects = []
        for raw, file in chain.from_iterable(self._raw_objects(path, problems) for path in paths):
            if raw["kind"] == "ConfigMap":
                self._keep(ControllerDocument.of_config_map(raw, file))
            found = read_object(raw, file, problems) if raw["kind"] in _KINDS else None
            if found and (not isinstance(found, ConfigMap) or found.is_declarative):
                objects.append(found)
        for observed in (True, False):
            self.cluster = self.cluster.overlaid(
                Cluster.of(found for found in objects if bool(found.status) == observed)
            )

    def _raw_objects(self, path: Path, problems: Problems) -> Iterator[tuple[Record, str]]:
        if path.is_dir():
            yield from raw_objects(path, problems)
            return
        file, text = "standard input" if str(path) == "-" else str(path), read_text(path)
        for document in yaml_reader.parse(text, file, lenient=True):
            for config in _configurations(document):
                if fault := getattr(config, "fault", None):
                    raise PfgitopsError(fault)
                self.values.append(ControllerDocument(config, file, text=text))
            yield from ((raw, file) for raw in unpack(document, Where(problems, file)))

    def _keep(self, document: ControllerDocument) -> None:
        """File a ConfigMap as a configuration or a store, if it looks like either."""
        if document.is_configuration:
            self.configurations[str(document)] = document
        elif document.is_store:
            self.stores[str(document)] = document


def _controller_documents(config_maps: Iterator[Record]) -> list[ControllerDocument]:
    """The ConfigMaps that look like one of the controller's two, which have no label to select them by."""
    documents = map(ControllerDocument.of_config_map, config_maps)
    return [document for document in documents if document.is_configuration or document.is_store]


def _configurations(values: Any) -> Iterator[Record]:
    """Each `config` of the controller's chart, at any depth: an umbrella chart or a HelmRelease nests the values."""
    if not isinstance(values, dict):
        return
    for key, value in values.items():
        if key == "config" and _names_a_plugin(tree.get(value, "plugins")):
            yield value
        else:
            yield from _configurations(value)


def _names_a_plugin(mapping: Any) -> bool:
    return isinstance(mapping, dict) and not mapping.keys().isdisjoint(PLUGINS)
