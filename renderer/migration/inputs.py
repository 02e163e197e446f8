"""Everything that a migration reads from files and from the cluster, in one pass over each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from renderer import yaml_reader
from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.core import ConfigMap
from renderer.cluster.manifests import raw_objects, read_object, unpack
from renderer.errors import Problems, Where
from renderer.files import read_text
from renderer.pfsense import tree
from renderer.plugins.registry import PLUGINS
from renderer.shapes import Record

if TYPE_CHECKING:
    from renderer.cluster.api import Api


@dataclass(frozen=True)
class ControllerDocument:
    """A ConfigMap's `data`, or the `config` of Helm values, which have no name. `text` is their whole file."""

    data: Record = field(repr=False)
    file: str
    namespace: str = ""
    name: str = ""
    text: str = field(default="", repr=False)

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
        from renderer.cluster import live  # noqa: PLC0415 - the kubernetes package is slow to import

        self.cluster = live.read_live(api, problems)
        query = {"limit": str(live.PAGE_SIZE)}
        while True:
            page = api.get(live.list_path(ConfigMap), query)
            for raw in tree.rows(page, "items"):
                self._sort(raw, "")
            if not (token := tree.text(page, "metadata", "continue")):
                return
            query["continue"] = token

    def read_files(self, paths: Sequence[Path], problems: Problems) -> None:
        """Lay the files' objects over what was read before, manifests last."""
        objects = []
        for raw, file in (each for path in paths for each in self._raw_objects(path, problems)):
            if raw["kind"] == "ConfigMap":
                self._sort(raw, file)
            found = read_object(raw, file, problems)
            if found and (not isinstance(found, ConfigMap) or found.is_declarative):
                objects.append(found)
        for observed in (True, False):
            self.cluster = self.cluster.overlaid(Cluster.of(each for each in objects if bool(each.status) == observed))

    def _raw_objects(self, path: Path, problems: Problems) -> Iterator[tuple[Record, str]]:
        if path.is_dir():
            yield from raw_objects(path, problems)
            return
        file, text = "standard input" if str(path) == "-" else str(path), read_text(path)
        for document in yaml_reader.parse(text, file):
            config = tree.get(document, "config") or tree.get(document, "spec", "values", "config")
            if isinstance(config, dict) and _names_a_plugin(config.get("plugins")):
                self.values.append(ControllerDocument(config, file, text=text))
            yield from ((raw, file) for raw in unpack(document, Where(problems, file)))

    def _sort(self, raw: Record, file: str) -> None:
        """Keep a ConfigMap if it looks like one of the controller's two, which have no label."""
        data, name = raw["data"] if isinstance(raw.get("data"), dict) else {}, tree.text(raw, "metadata", "name")
        source = ControllerDocument(data, file, tree.text(raw, "metadata", "namespace") or "default", name)
        config = tree.text(data, "config")
        if name and "plugins" in config and ("controller-id" in config or any(n in config for n in PLUGINS)):
            self.configurations[str(source)] = source
        elif name.endswith("-store") and (not data or _names_a_plugin(data)):
            self.stores[str(source)] = source


def _names_a_plugin(mapping: Any) -> bool:
    return isinstance(mapping, dict) and not mapping.keys().isdisjoint(PLUGINS)
