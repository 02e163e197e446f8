"""Bringing an edit that was made on the firewall into the resource that declares the entry."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from renderer import yaml_reader
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.errors import PfgitopsError, Problem, Problems, Where, suggestion
from renderer.files import read_bytes, read_text
from renderer.importer.candidates import resource_of
from renderer.importer.definitions import DefinitionBuilder, slug
from renderer.importer.editing import edited_item
from renderer.pfsense import tree
from renderer.pfsense.addresses import full_name
from renderer.pfsense.kinds import Entry
from renderer.pfsense.records import Normalized
from renderer.plugins.model.context import RenderContext
from renderer.plugins.registry import run_plugins
from renderer.plugins.sources.declarative import embedded
from renderer.project.rendering import Rendering
from renderer.pusher.ledger import EntryDigest, OwnerLedger, read_ledger
from renderer.pusher.planning.inventory import Inventory
from renderer.pusher.planning.resolve import SECRET_PREFIX, Resolver
from renderer.shapes import Record

_BY_HAND = "Make the change that `pfgitops plan` shows by hand, or undo it with `pfgitops apply --overwrite-drift`."


@dataclass
class DriftImport:
    """Edits manifests in memory until they give the named entries as the firewall has them."""

    rendering: Rendering
    config: Record
    texts: dict[Path, str] = field(default_factory=dict)

    def files(self) -> dict[Path, bytes]:
        """The edited files, each with the line ends that it had."""
        return {
            path: text.replace("\n", "\r\n" if b"\r\n" in read_bytes(path) else "\n").encode()
            for path, text in self.texts.items()
        }

    def take(self, name: str) -> str:
        """Bring one entry's edit in, and say what was done. Raises if no edit of a resource gives that entry."""
        entries = {entry.name: entry for entry in self.rendering.entries}
        if (entry := entries.get(name)) is None:
            hint = suggestion(name, entries) or " To import hand-made entries, give -o and no name."
            raise _refusal(name, f"is not among the rendered entries.{hint}")
        stored = self._stored(entry)
        ledger = read_ledger(self.config).get(self.rendering.settings.owner, OwnerLedger())
        if (applied := ledger.entries.get((entry.kind.folder, entry.key))) is None:
            raise _refusal(name, "was never applied to this firewall, so it has not drifted. See `pfgitops plan`.")
        if applied.matches(stored):
            return f"= {name} has not drifted"
        declared = _public(entry.kind.fields.normalize(self._resolved(entry)))
        if declared == _public(stored) == applied.public:
            return f"= {name} differs only in a secret. Set its {SECRET_PREFIX} variable to the firewall's value"
        if declared == _public(stored):
            return f"= {name} is already declared as the firewall has it"
        if declared != applied.public:
            raise _refusal(name, f"has changed in git too since the last apply, and that would be lost. {_BY_HAND}")
        return self._edit(entry)

    def _stored(self, entry: Entry) -> Normalized:
        rows = Inventory(entry.kind, self.config).found.get(entry.key, [])
        if not rows:
            raise _refusal(entry.name, f"is not on the firewall. To keep it so, remove it from {entry.sources[0]}.")
        if len(rows) > 1 and not entry.kind.parent:
            raise _refusal(entry.name, f"the firewall has {len(rows)} entries of this name. Leave only one there.")
        return rows[0].normalized

    def _resolved(self, entry: Entry) -> Record:
        """The entry as config.xml would hold it. No secret is needed, since only its presence is compared."""
        references = (value for _, value in tree.leaves(entry.record) if getattr(value, "kind", "") == "secret")
        secrets = {SECRET_PREFIX + reference.name: "secret" for reference in references}
        return Resolver(self.config, secrets).resolved(entry.kind.fields, entry.record, Where(Problems()), {})

    def _edit(self, entry: Entry) -> str:
        config_map = self._origin(entry)
        path, builder = Path(config_map.file), DefinitionBuilder(self.config, slug(entry.key))
        rows = [row for row in entry.kind.records(self.config) if entry.kind.key(row) == entry.key]
        old = resource_of(entry.kind, [self._resolved(entry)], builder)
        known_secrets = set(builder.secrets)
        new = resource_of(entry.kind, rows, builder)
        for line, resource in _declarations(config_map, entry):
            servers = (server.get("type") for server in tree.rows(resource, "ha_servers"))
            if old.get("ha_servers") != new.get("ha_servers") and set(servers) - {"node-static"}:
                raise _refusal(
                    entry.name,
                    f"its servers are looked up in the cluster ({path}:{line}). Change the lookup or the cluster, "
                    "or replace the lookup with `node-static` servers. `pfgitops plan` shows what differs.",
                )
            text = edited_item(self.texts.get(path) or read_text(path), line, old, new)
            if text and self._adopt_if_right(path, text, entry):
                variables = (f"; set {SECRET_PREFIX}{secret}" for secret in builder.secrets.keys() - known_secrets)
                return f"~ {path.as_posix()}:{line}  ({entry.name}{''.join(variables)})"
        raise _refusal(entry.name, f"no edit of {path} was found that gives just this change. {_BY_HAND}")

    def _origin(self, entry: Entry) -> ConfigMap:
        origin, snapshot = self.rendering.context.cluster.objects[entry.sources[0]], self.rendering.settings.snapshot
        if not isinstance(origin, ConfigMap):
            raise _refusal(
                entry.name,
                f"is composed from {', '.join(entry.sources)}, so no resource can hold the edit. Make the change "
                "there or in a template, or leave the entry alone for now with --skip.",
            )
        if Path(origin.file) == snapshot:
            raise _refusal(
                entry.name, f"comes from {origin.subject}, which is in the cluster and not in git. {_BY_HAND}"
            )
        if not entry.kind.imports_drift:
            raise _refusal(entry.name, f"is of a kind that import cannot write; it is in {origin.file}. {_BY_HAND}")
        return origin

    def _adopt_if_right(self, path: Path, text: str, entry: Entry) -> bool:
        """Keep a file's new text if it gives the firewall's entry, and changes no other. Raises what is invalid."""
        problems, old = Problems(), self.rendering.context
        raws = (raw for raw in yaml_reader.parse(text, str(path)) if isinstance(raw, dict))
        read = (ConfigMap.read(raw, problems, str(path)) for raw in raws if raw.get("kind") == "ConfigMap")
        edited = {found.subject: found for found in read if found and found.subject in old.cluster.objects}
        cluster = replace(old.cluster, objects=old.cluster.objects | edited)
        context = RenderContext(
            cluster, old.owner, old.plugins, old.external_frontends, problems, old.policy, templates=old.templates
        )
        entries = run_plugins(context)
        if errors := problems.errors:
            raise PfgitopsError(*errors, Problem("error", "cannot be declared as it is now.", subject=entry.name))
        before, after = ({found.name: found for found in side} for side in (self.rendering.entries, entries))
        changed = {name for name in before | after if before.get(name) != after.get(name)}
        if changed != {entry.name} or entry.name not in after:
            return False
        if _public(entry.kind.fields.normalize(self._resolved(after[entry.name]))) != _public(self._stored(entry)):
            return False
        self.texts[path], self.rendering = text, replace(self.rendering, entries=entries, context=context)
        return True


def _declarations(config_map: ConfigMap, entry: Entry) -> Iterator[tuple[int, Record]]:
    """The resources that name an entry, each with its line. Only a `|` block has lines that can be edited."""
    resources = embedded(config_map, "data", Problems())[0]["resources"]
    if not (isinstance(config_map.text("data"), yaml_reader.Block) and isinstance(resources, yaml_reader.Seq)):
        return
    for index, resource in enumerate(resources):
        is_host = resource["type"] == "dns-host" and resource["hostname"].lower().rstrip(".") == full_name(entry.record)
        if is_host or (resource["type"], tree.text(resource, "definition", "name")) == (entry.kind.noun, entry.key):
            yield resources.lines[index], resource


def _public(normalized: Normalized) -> str:
    return EntryDigest.of(normalized).public


def _refusal(name: str, message: str) -> PfgitopsError:
    return PfgitopsError(Problem("error", message, subject=name))
