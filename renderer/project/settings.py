"""`pfgitops.yaml`, or the controller's ConfigMap in its place."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from renderer import yaml_reader
from renderer.cluster.cluster import Cluster
from renderer.cluster.documents import unpack
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.cluster.objects import read_object
from renderer.errors import PfgitopsError, Problems, Where, fatal
from renderer.exposure.assertions import Assertion
from renderer.files import read_text
from renderer.fragments.probes import ProbeSpec
from renderer.pfsense.order import SeparatorSettings
from renderer.plugins.sources.declarative import embedded
from renderer.project.location import DEFAULT_OUTPUT, read_output, settings_file
from renderer.project.settings_shape import BLOCKS, SETTINGS
from renderer.shapes import Record

DEFAULT_OWNER = "default"
_DEFAULT_PLUGINS: dict[str, Record] = {"haproxy-declarative": {}}


@dataclass(frozen=True)
class Settings:
    """Validated settings. Paths are relative to the working folder."""

    owner: str = DEFAULT_OWNER
    plugins: dict[str, Record] = field(default_factory=_DEFAULT_PLUGINS.copy)
    sources: tuple[Path, ...] = ()
    snapshot: Path | None = None
    output: Path = Path(DEFAULT_OUTPUT)
    external_frontends: dict[str, Record] = field(default_factory=dict)
    templates: Path | None = None
    policy: Record | None = None
    variables: Record = field(default_factory=dict)
    separators: SeparatorSettings = field(default_factory=dict)
    facts: Path | None = None
    assertions: tuple[Assertion, ...] = ()
    probes: tuple[ProbeSpec, ...] = ()


def load_settings(given: Path | None, problems: Problems) -> Settings | None:
    """The settings in the given file or the default one; None if there is neither."""
    path = settings_file(given)
    if path is None:
        return None
    found = yaml_reader.parse(read_text(path), str(path))
    where = Where(problems, str(path))
    roots = (root for document in found for root in (document if isinstance(document, list) else [document]))
    if any(isinstance(root, dict) and "kind" in root for root in roots):
        raws = (raw for document in found for raw in unpack(document, where) if raw["kind"] == "ConfigMap")
        config_map = _configuration(Cluster.of(filter(None, (read_object(raw, str(path), problems) for raw in raws))))
        if config_map is None:
            raise fatal("holds no ConfigMap whose data.config has controller-id and plugins. Check the path.", path)
        return read_settings(*embedded(config_map, "config", problems), path.parent)
    if len(found) > 1:
        raise fatal("holds several YAML documents. Keep the settings in one.", path)
    return read_settings(found[0] if found else {}, where, path.parent)


def settings_among(cluster: Cluster, problems: Problems) -> Settings:
    """The settings in the controller's ConfigMap, or the defaults if it is not among the objects."""
    config_map = _configuration(cluster)
    if config_map is None:
        return Settings()
    found = read_settings(*embedded(config_map, "config", problems), Path())
    # Whoever can edit a ConfigMap must not choose which files are read or written.
    return Settings(
        found.owner,
        found.plugins,
        external_frontends=found.external_frontends,
        policy=found.policy,
        separators=found.separators,
        assertions=found.assertions,
        probes=found.probes,
    )


def _configuration(cluster: Cluster) -> ConfigMap | None:
    found = [config_map for config_map in cluster.all(ConfigMap) if config_map.is_configuration]
    if len(found) > 1:
        names = " and ".join(config_map.subject for config_map in found)
        raise PfgitopsError(f"{names} each hold a configuration. Choose one with --config, or write pfgitops.yaml.")
    return found[0] if found else None


def read_settings(document: Any, where: Where, folder: Path) -> Settings:
    """Validate a settings document whose paths are relative to `folder`."""
    values = {} if document is None else SETTINGS.read(document, where) or {}
    if values.get("enabled") is False:
        where.at("enabled", document).error("is off, and rendering nothing would delete every entry. Set it to true.")
    if values and "controller-id" in document and not document["controller-id"]:
        where.at("controller-id", document).error("is empty. Give this cluster a name, such as `home`.")
    if values and "policy" in document and not document["policy"]:
        where.at("policy", document).error("is empty. List what each namespace may do, or remove the key to allow all.")
    where.problems.stop_on_errors()
    return Settings(
        owner=values.get("controller-id", DEFAULT_OWNER),
        plugins=values.get("plugins", _DEFAULT_PLUGINS),
        sources=tuple(folder / source for source in values.get("sources", [])),
        snapshot=folder / values["snapshot"] if "snapshot" in values else None,
        facts=folder / values["facts"] if "facts" in values else None,
        output=read_output(document, where, folder),
        external_frontends=values.get("externalFrontends", {}),
        templates=folder / values["templates"] if "templates" in values else None,
        policy=values.get("policy"),
        variables=values.get("vars", {}),
        separators={name: under for name in BLOCKS if (under := values.get(name, {}).get("under"))},
        assertions=tuple(dict.fromkeys(values.get("assert", []))),
        probes=tuple(dict.fromkeys(values.get("probes", []))),
    )
