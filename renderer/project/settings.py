"""`pfgitops.yaml`, or the controller's ConfigMap in its place."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from renderer import yaml_reader
from renderer.cluster.cluster import Cluster
from renderer.cluster.documents import unpack
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.cluster.objects import read_object
from renderer.errors import PfgitopsError, Problems, Where, closest, fatal, suggestion
from renderer.exposure.assertions import ASSERTIONS, Assertion
from renderer.files import read_text
from renderer.fragments.layout import OWNER_PATTERN
from renderer.fragments.probes import PROBES, ProbeSpec
from renderer.pfsense.kinds import Kind
from renderer.pfsense.order import SeparatorSettings, setting_name
from renderer.plugins.policy.permit import POLICY
from renderer.plugins.registry import PLUGINS
from renderer.plugins.sources.declarative import embedded
from renderer.project.location import DEFAULT_OUTPUT, FACTS, OUTPUT, PATH_RULE, read_output, settings_file
from renderer.services.haproxy.fields import FRONTEND_TYPES
from renderer.services.registry import KINDS
from renderer.shapes import Boolean, Choice, ListOf, MapOf, Record, Shape, Struct, Text, is_mapping

DEFAULT_OWNER = "default"
_DEFAULT_PLUGINS: dict[str, Record] = {"haproxy-declarative": {}}
_SEPARATOR = Text(r"[^\x00-\x1f]+", "a separator's text, on one line", doc="The text of the separator to stand under.")
_BLOCKS = {setting_name(kind): kind for kind in KINDS.values() if kind.block}


@dataclass(frozen=True)
class _Plugins(Shape):
    """The options of the enabled plugins. Disabled ones are not validated: they often hold placeholders."""

    def read(self, value: Any, where: Where) -> Any:
        if not is_mapping(value, where):
            return None
        enabled = {}
        for name, options in value.items():
            place = where.at(name, value)
            if not (is_mapping(options or {}, place) and _is_enabled(options or {}, place)):
                continue
            if name in PLUGINS:
                enabled[name] = _options(name).read(options, place)
            else:
                place.error("unknown plugin." + (suggestion(name, PLUGINS) or f" Known: {', '.join(PLUGINS)}."))
        return enabled

    def schema(self) -> Record:
        """The JSON Schema of `plugins`. A plugin that is off may hold anything, and have any name."""
        switch = {"type": ["object", "null"], "properties": {"enabled": Boolean().schema()}}
        enabled = {"type": "object", "required": ["enabled"], "properties": {"enabled": Boolean.spellings(on=True)}}
        properties = {
            name: {"description": plugin.options.doc, **switch, "if": enabled, "then": _options(name).schema()}
            for name, plugin in PLUGINS.items()
        }
        return {"type": ["object", "null"], "properties": properties, "additionalProperties": switch | {"not": enabled}}


@dataclass(frozen=True)
class _Variables(Shape):
    """A mapping that may hold anything. Scalars stay the text that was typed, except for `true` and `false`."""

    def read(self, value: Any, where: Where) -> Any:
        return _plain(value) if is_mapping(value, where) else None

    def schema(self) -> Record:
        return Struct(unknown="drop").schema()


@dataclass(frozen=True)
class _Under(Shape):
    """A separator's text for all tabs, or a mapping from each tab to one."""

    def read(self, value: Any, where: Where) -> Any:
        if not isinstance(value, dict):
            return _SEPARATOR.read(value, where)
        return {tab.lower(): text for tab, text in MapOf(_SEPARATOR).read(value, where).items()}

    def schema(self) -> Record:
        return {"anyOf": [_SEPARATOR.schema(), MapOf(_SEPARATOR).schema()]}


def _placement(kind: Kind) -> Struct:
    """The setting that says where a kind's blocks stand."""
    each = _Under(doc="The text of the separator to stand under; or for each interface's key, such as wan, its own.")
    under = each if kind.block and kind.block.tab_field else _SEPARATOR
    return Struct({"under": under}, doc=f"Where our {kind.noun}s stand among the others. Without it they go last.")


def _plain(value: Any) -> Any:
    """A value in Python's own types, since a template would take the YAML reader's attributes for keys."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return "" if value is None else {"true": True, "false": False}.get(str(value).lower(), str(value))


def _options(plugin: str) -> Struct:
    options = PLUGINS[plugin].options
    return Struct({"enabled": Boolean(), **options.fields}, doc=options.doc)


def _is_enabled(options: Record, where: Where) -> bool:
    if options.get("enabled") not in (None, ""):
        return bool(Boolean().read(options["enabled"], where.at("enabled", options)))
    misspelt = next(
        (key for key in options if key not in ("enabled", "defaultEnabled") and closest(key, ["enabled"])), None
    )
    if misspelt:
        where.at(misspelt, options).error("unknown key. Did you mean 'enabled'?")
    else:
        where.warn("does not say `enabled: true`, so it is off. Add that, or `enabled: false`.")
    return False


SETTINGS = Struct(
    {
        "controller-id": Text(
            OWNER_PATTERN, "up to 53 letters, digits, '.', '_' and '-'", doc="The owner of the entries: this cluster."
        ),
        "enabled": Boolean(doc="The controller's main switch. Rendering refuses to run when it is off."),
        "sources": ListOf(Text(*PATH_RULE), commas=True, doc="Files and folders of manifests."),
        "snapshot": Text(*PATH_RULE, doc="The file that holds the snapshot of the cluster."),
        "facts": FACTS,
        "output": OUTPUT,
        "templates": Text(*PATH_RULE, doc="A folder of templates that replace or extend the built-in ones."),
        "vars": _Variables(doc="Any values of your own, which templates get as `vars`."),
        "policy": POLICY,
        "assert": ASSERTIONS,
        "probes": PROBES,
        "externalFrontends": MapOf(
            Struct({"type": Choice(FRONTEND_TYPES, default="http")}), doc="The types of hand-made parent frontends."
        ),
        **{name: _placement(kind) for name, kind in _BLOCKS.items()},
        "plugins": _Plugins(doc="The plugins and their options. Without this key only haproxy-declarative runs."),
    }
)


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
        separators={name: under for name in _BLOCKS if (under := values.get(name, {}).get("under"))},
        assertions=tuple(dict.fromkeys(values.get("assert", []))),
        probes=tuple(dict.fromkeys(values.get("probes", []))),
    )
