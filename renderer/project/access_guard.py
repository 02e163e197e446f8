"""What keeps `--keep-going` from leaving the firewall more open than was asked."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from renderer.cluster.kinds.base import KubeObject
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.errors import PfgitopsError, Problem, Problems
from renderer.files import read_text
from renderer.pfsense import tree
from renderer.plugins.model.context import RenderContext
from renderer.plugins.policy.permit import may_declare_rules
from renderer.plugins.sources.declarative import embedded
from renderer.services.filter.kinds import FIREWALL_RULE
from renderer.shapes import Record

_RULE_WORDS = re.compile(r"firewall-rule|port-forward|allowFrom")
_STOP = "It is not passed over, since the firewall could be left more open than was asked."


class AccessGuard:
    """Judges the fallbacks of one rendering. A pass that is left out only closes; a block that is left out opens."""

    def __init__(self, context: RenderContext) -> None:
        self.policy = context.policy
        rules = [claim.entry.record for claim in context.claims if claim.entry.kind is FIREWALL_RULE]
        self.has_rules = bool(rules)
        self.used = _addresses(rules)
        self.blocked = _addresses(rule for rule in rules if rule.get("type", "pass") != "pass")

    def may_stand_in(self, stand_in: KubeObject | None, failed: ConfigMap) -> bool:
        """Whether another version of a ConfigMap asks for the same rules as the one in error."""
        return not isinstance(stand_in, ConfigMap) or self._access(stand_in) == self._access(failed)

    def check_left_out(self, config_map: ConfigMap, resources: list[Any] | None, errors: Iterable[Problem]) -> None:
        """Raise the errors if these resources, or with None the whole ConfigMap, may be what blocks something."""
        found = _resources(config_map) if resources is None else resources
        blocks = (_RULE_WORDS.search(config_map.text("data")) and found is None) or any(map(_may_block, found or ()))
        is_blocked_alias = any(_is_alias(resource, self.blocked) for resource in found or ())
        if is_blocked_alias or (blocks and may_declare_rules(self.policy, config_map.namespace)):
            _stop(errors)

    def check_set_aside(self, failed: KubeObject | None, stand_in: KubeObject | None, errors: list[Problem]) -> None:
        """Raise the errors of a ConfigMap that could not be rendered even in part, if rules may depend on it."""
        if isinstance(failed, ConfigMap):
            if stand_in is None:
                self.check_left_out(failed, None, errors)
            differs = not self.may_stand_in(stand_in, failed)
        else:  # all that is known of it is the text of its file
            path = Path(errors[0].file)
            differs = bool(_RULE_WORDS.search(read_text(path)) if path.is_file() else self.has_rules)
        if differs and may_declare_rules(self.policy, errors[0].subject.partition(" ")[2].partition("/")[0]):
            _stop(errors)

    def _access(self, config_map: ConfigMap) -> object:
        """All of a ConfigMap that bears on rules."""
        resources = _resources(config_map)
        if resources is None:
            return config_map.text("data") if _RULE_WORDS.search(config_map.text("data")) else []
        return [
            resource
            for resource in resources
            if "allowFrom" in resource or "action" in resource or _is_alias(resource, self.used) or _may_block(resource)
        ]


def _stop(errors: Iterable[Problem]) -> NoReturn:
    raise PfgitopsError(*(replace(error, message=f"{error.message} {_STOP}") for error in errors))


def _resources(config_map: ConfigMap) -> list[Record] | None:
    """The resources as typed; None if they cannot be told apart."""
    document = embedded(config_map, "data", Problems())[0]
    resources = tree.get(document, "resources")
    found = tree.rows(resources, "item") or tree.rows(resources)
    return found if found or resources == [] else None


def _may_block(resource: Any) -> bool:
    """Whether a resource is, or was meant to be, a rule that does not pass."""
    is_rule = isinstance(resource, dict) and ("action" in resource or resource.get("type") == "firewall-rule")
    return is_rule and resource.get("action") != "pass"


def _is_alias(resource: Any, names: Collection[str]) -> bool:
    return tree.text(resource, "type") == "firewall-alias" and tree.text(resource, "name") in names


def _addresses(rules: Iterable[Record]) -> set[str]:
    return {tree.text(rule, end, "address") for rule in rules for end in ("source", "destination")} - {""}
