"""The controller's configuration, turned into `pfgitops.yaml`. Only `plugins` is copied, and never a password."""

import re
from typing import Any

from renderer import yaml_writer
from renderer.errors import PfgitopsError, closest, quoted
from renderer.fragments.layout import OWNER_PATTERN
from renderer.migration.controller import Controller
from renderer.migration.report import Findings
from renderer.migration.state import ControllerState
from renderer.pfsense import tree
from renderer.plugins.registry import PLUGINS
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.kinds import FRONTEND
from renderer.services.registry import secret_field
from renderer.shapes import TRUTH, Record

_HEADER = "# Written by `pfgitops migrate` from the configuration of kubernetes-pfsense-controller.\n"
_DROPPED = "These settings had no effect and are left out. Add any that was meant, spelt correctly."
_UNCLEAR = "These plugins are left out, since `enabled` is neither true nor false. Add any that was meant to run."
_SWITCHED_OFF = "The controller's main switch is off. The settings do not copy it, so the plugins below it now run."


def choose_owner(given: str | None, controller: Controller, state: ControllerState) -> str:
    """The flag's id, the configuration's, or the one in the names of the controller's frontends."""
    owner = given or tree.text(controller.config, "controller-id") or state.controller_id()
    if not owner:
        raise PfgitopsError(
            f"{controller.source}: controller-id: is empty, and the controller's state does not show it. "
            "Give it with --controller-id."
        )
    if not re.fullmatch(OWNER_PATTERN, owner):
        raise PfgitopsError(
            f"the controller-id {quoted(owner)} is not valid. "
            "Give up to 53 letters, digits, '.', '_' and '-' with --controller-id."
        )
    return owner


def external_frontends(state: ControllerState, owner: str, firewall: Record) -> Record:
    """The hand-made parents that are not of type `http`. The firewall knows better than the state."""
    types = dict.fromkeys(state.sni_parents(owner), "https")
    for row in filter(is_primary, tree.rows(firewall, *FRONTEND.path)):
        types[FRONTEND.key(row)] = tree.text(row, "type") or "http"
    declared = {kind.key(record) for kind, record in state.entries() if kind is FRONTEND}
    return {name: {"type": types[name]} for name in sorted(types.keys() - declared) if types[name] != "http"}


def settings_text(head: Record, config: Record, findings: Findings) -> str:
    """The file's text: those keys of `head` that have a value, then the enabled plugins."""
    findings.differs(_DROPPED, (key for key in config if key not in ("controller-id", "enabled", "plugins")))
    switch = _switch(config)
    if switch and not TRUTH.get(switch.lower()):
        findings.differs(_SWITCHED_OFF, [f"enabled: {switch}"])
    given = config["plugins"] if isinstance(config.get("plugins"), dict) else {}
    plugins = {}
    for name, options in given.items():
        enabled = _switch(options)
        if name in PLUGINS and TRUTH.get(enabled.lower()):
            plugins[name] = _options(name, _tidy(options), findings)
        elif name not in PLUGINS or (options and not enabled):
            findings.differs(_DROPPED, [f"plugins.{name}" + (", which has no `enabled`" if name in PLUGINS else "")])
        elif enabled and enabled.lower() not in TRUTH:
            findings.edit(_UNCLEAR, [f"plugins.{name}.enabled: {quoted(enabled)}"])
    return _HEADER + yaml_writer.dump({key: value for key, value in head.items() if value} | {"plugins": plugins})


def _switch(options: Any) -> str:
    """`enabled` as text. JSON gives a boolean, where YAML gives what was typed."""
    value = tree.get(options, "enabled")
    return str(value).lower() if isinstance(value, bool) else tree.text(options, "enabled")


def _options(plugin: str, options: Record, findings: Findings) -> Record:
    if plugin == "pfsense-dns-ingresses":
        _merge_selectors(options, findings)
    if plugin == "metallb":
        named = tree.text(options, "bgp-implementation") or "frr"
        used = closest(named, ("frr", "openbgp")) or named  # a misspelling is refused later, and must not lose this
        template = tree.get(options.pop("options", None), used, "template")
        options.pop("configMap", None)
        if template:
            options["options"] = {used: {"template": template}}
    known = ("enabled", *PLUGINS[plugin].options.fields)
    findings.differs(_DROPPED, (f"plugins.{plugin}.{key}" for key in options if key not in known))
    return {key: value for key, value in options.items() if key in known}


def _merge_selectors(options: Record, findings: Findings) -> None:
    """Fold `serviceLabelSelector` into `ingressLabelSelector`.

    The controller's plugin for Ingresses read the first, though it documented the second.
    """
    documented, effective = (tree.text(options, f"{noun}LabelSelector") for noun in ("ingress", "service"))
    if documented and documented != effective:
        findings.differs(
            "pfsense-dns-ingresses now honours ingressLabelSelector, so Ingresses that do not match lose their names.",
            [documented],
        )
    if effective:
        del options["serviceLabelSelector"]
        options["ingressLabelSelector"] = ",".join(dict.fromkeys(filter(None, (documented, effective))))


def _tidy(value: Any) -> Any:
    """A copy without nulls, and with a reference in place of each password."""
    if isinstance(value, list):
        return [_tidy(item) for item in value]
    if not isinstance(value, dict):
        return {"true": True, "false": False}.get(value, value)
    return {
        key: {"secret": _secret_name(key)} if item and secret_field(key, value) else _tidy(item)
        for key, item in value.items()
        if item is not None
    }


def _secret_name(key: str) -> str:
    return "BGP_" + re.sub(r"[^A-Z0-9]", "_", key.upper())
