"""From the inputs to the files of a migration, and what there is to say about them."""

import os
from dataclasses import dataclass
from pathlib import Path

from renderer import yaml_reader
from renderer.cluster.cluster import Cluster
from renderer.errors import PfgitopsError, Problems, Where
from renderer.fragments import layout
from renderer.fragments.claims_file import claim_of, claims_file
from renderer.fragments.folder import compare_folder
from renderer.fragments.reader import Fragments
from renderer.fragments.templates import Templates
from renderer.migration import rehearsal
from renderer.migration.behaviour import find_behaviour
from renderer.migration.controller import find_controller
from renderer.migration.inputs import MigrationInputs
from renderer.migration.report import Findings, Migration
from renderer.migration.scalars import find_scalars
from renderer.migration.settings import choose_owner, external_frontends, settings_text
from renderer.migration.state import read_state
from renderer.plugins.model.context import RenderContext
from renderer.plugins.registry import run_plugins
from renderer.project.location import DEFAULT_OUTPUT
from renderer.project.passwords import refuse_passwords
from renderer.project.settings import read_settings
from renderer.pusher.model import FirewallState

_NO_STATE = (
    "The controller's state was not found, so nothing is claimed, and apply would take its entries for hand-made. "
    "Run this again with --live, or with -f and this ConfigMap:"
)
_BAD_SETTINGS = (
    "Rendering refuses these settings, so most differences are unknown. Correct them in the controller's "
    "configuration (a copy given with -f will do), delete the new settings file, and run this again."
)
_NO_OBJECTS = "The inputs hold nothing to render, so most differences are unknown. To see them, run this again with:"


@dataclass(frozen=True)
class MigrateOptions:
    """The flags of `migrate`. `firewall` is what `--config-xml` holds."""

    settings: Path
    output: Path
    owner: str | None = None
    firewall: FirewallState | None = None


class Migrator:
    """One migration. An error in one object is a finding; one that spoils a whole input stops it."""

    def __init__(self, inputs: MigrationInputs, options: MigrateOptions, problems: Problems) -> None:
        if any(not error.subject for error in problems.errors):
            problems.stop_on_errors()
        self.cluster, self.options, self.problems, self.findings = inputs.cluster, options, problems, Findings()
        self.controller = find_controller(inputs, os.environ)
        self.state = read_state(self.controller.store)
        self.owner = choose_owner(options.owner, self.controller, self.state)
        self.claims = frozenset(claim_of(*entry) for entry in self.state.entries())

    def prepare(self) -> Migration:
        """Work everything out, and write nothing."""
        text, output, source, store = (
            self._settings(),
            self.options.output,
            self.controller.source,
            self.controller.store,
        )
        files = {self.options.settings: text.encode(), output / layout.MARKER: layout.marker(self.owner)}
        compare_folder(output, {layout.MARKER: layout.marker(self.owner)}, Problems())  # refuses one that is not ours
        if store:
            files[output / layout.CLAIMS] = claims_file(self.owner, self.claims)
        else:
            self.findings.edit(_NO_STATE, [f"{source.name.removesuffix('-config') or '<controller name>'}-store"])
        if context := self._context(text, self.cluster):
            self._rehearse(context)
        rehearsal.note_errors(self.problems, self.findings)
        return Migration([str(document) for document in (source, store) if document], files, self.findings)

    def _settings(self) -> str:
        output = Path(os.path.relpath(self.options.output, self.options.settings.parent)).as_posix()
        firewall = self.options.firewall.config if self.options.firewall else {}
        head = {
            "controller-id": self.owner,
            "snapshot": "cluster.yaml",
            "output": None if output == DEFAULT_OUTPUT else output,
            "externalFrontends": external_frontends(self.state, self.owner, firewall),
        }
        return settings_text(head, self.controller.config, self.findings)

    def _context(self, text: str, cluster: Cluster) -> RenderContext | None:
        """A rendering with the settings as they will be read back; None if they are at fault."""
        name, found = str(self.options.settings), Problems()
        try:
            settings = read_settings(yaml_reader.parse(text, name)[0], Where(found, name), self.options.settings.parent)
        except PfgitopsError as error:
            self.findings.edit(_BAD_SETTINGS, error.problems)
            return None
        self.problems += found
        return RenderContext(
            cluster,
            self.owner,
            settings.plugins,
            settings.external_frontends,
            self.problems,
            templates=Templates(self.owner),
        )

    def _rehearse(self, context: RenderContext) -> None:
        refuse_passwords(context.cluster, self.problems)
        entries, findings = run_plugins(context), self.findings
        find_scalars(self.controller, context, findings)
        find_behaviour(context, entries, findings)
        findings.edit(
            "Passwords are no longer kept with the settings. Set these variables where plan and apply run.",
            rehearsal.secret_variables(entries),
        )
        if not context.cluster.objects:
            findings.edit(_NO_OBJECTS, ["--live, or -f and a dump of Nodes, Services, Ingresses and ConfigMaps"])
            return
        has_errors = rehearsal.note_errors(self.problems, findings)
        if self.controller.store and not has_errors:
            rehearsal.compare_entries(self.state, entries, findings)
        if self.options.firewall and not has_errors:
            fragments = Fragments(self.owner, {entry.name: entry for entry in entries}, self.claims)
            rehearsal.try_plan(fragments, self.options.firewall, findings)
        elif self.controller.store and not self.options.firewall:
            rehearsal.doubt_references(context, self.state, findings)
