"""Keeping literal passwords out of the snapshot, whether or not a plugin reads the ConfigMap that holds them."""

import re
from collections.abc import Iterator
from typing import Any

from renderer.cluster.cluster import Cluster
from renderer.cluster.kinds.config_map import ConfigMap
from renderer.errors import Problems, Where
from renderer.pfsense.fields import literal_secret
from renderer.plugins.sources.declarative import embedded
from renderer.services.registry import SECRET_FIELDS, secret_field

_COMMENTED = re.compile(
    rf"(?:^|\s)#[# \t-]*({'|'.join(sorted(SECRET_FIELDS))}):[ \t]+(?!\{{ *secret:|\"\"|''|null\b|~)\S"
)


def refuse_passwords(cluster: Cluster, problems: Problems) -> None:
    """Report each ConfigMap that holds a password, or that cannot be searched for one."""
    for config_map in cluster.all(ConfigMap):
        for key in ("data", "config"):
            if config_map.text(key):
                document, where = embedded(config_map, key, problems)
                for name, place in _literals(document, where):
                    place.error(literal_secret(name))
                if found := _COMMENTED.search(config_map.text(key)):
                    where.error(f"a comment holds a value for {found[1]}, which would be committed. Remove it.")


def _literals(node: Any, where: Where) -> Iterator[tuple[str, Where]]:
    if not isinstance(node, dict | list):
        return
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if value and isinstance(node, dict) and (name := secret_field(str(key), node)):
            if not (isinstance(value, dict) and list(value) == ["secret"]):
                yield name, where.at(key, node)
        elif isinstance(value, dict | list):
            yield from _literals(value, where.at(key, node))
