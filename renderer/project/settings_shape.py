"""The keys that the settings may have, and their values."""

from dataclasses import dataclass
from typing import Any

from renderer.errors import Where, closest, suggestion
from renderer.exposure.assertions import ASSERTIONS
from renderer.fragments.layout import OWNER_PATTERN
from renderer.fragments.probes import PROBES
from renderer.pfsense.kinds import Kind
from renderer.pfsense.order import setting_name
from renderer.plugins.policy.permit import POLICY
from renderer.plugins.registry import PLUGINS
from renderer.project.location import FACTS, OUTPUT, PATH_RULE
from renderer.services.haproxy.fields import FRONTEND_TYPES
from renderer.services.registry import KINDS
from renderer.shapes import Boolean, Choice, ListOf, MapOf, Record, Shape, Struct, Text, is_mapping

_SEPARATOR = Text(r"[^\x00-\x1f]+", "a separator's text, on one line", doc="The text of the separator to stand under.")
BLOCKS = {setting_name(kind): kind for kind in KINDS.values() if kind.block}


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
        **{name: _placement(kind) for name, kind in BLOCKS.items()},
        "plugins": _Plugins(doc="The plugins and their options. Without this key only haproxy-declarative runs."),
    }
)
