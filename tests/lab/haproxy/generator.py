"""haproxy.cfg as the package would write it, still with the configuration's own addresses."""

import re
from pathlib import Path

from tests.lab.haproxy import backends, frontends
from tests.lab.haproxy.files import Files
from tests.lab.tree import Tree, decoded, rows, text, yes


def generate(config: Tree, folder: Path, lookup: backends.Lookup) -> str:
    """Return haproxy.cfg, and write the files that it names into the folder."""
    files = Files(config, folder)
    pools = _findable(rows(config, "installedpackages/haproxy/ha_pools/item"))
    sections = [["global", *decoded(config, "installedpackages/haproxy/advanced").splitlines()]]
    named: dict[tuple[str, str], str] = {}
    for group in frontends.groups(config):
        names = [name for name in group.backend_names() if name in pools]
        suffix = "_ipv4" if any(yes(pools[name], "transparent_clientip") for name in names) else "_ipvANY"
        sections.append(frontends.section(group, files, suffix))
        for name in names:
            named.setdefault((name, suffix), group.mode)
    sections += [backends.section(pools[name], mode, files, suffix, lookup) for (name, suffix), mode in named.items()]
    return "\n".join("\n\t".join(line.rstrip(" ") for line in section) + "\n" for section in sections)


def _findable(pools: list[Tree]) -> dict[str, Tree]:
    """Return the backends by name. The package compares with `==`, so of `1.1` and `1.10` it finds only the first."""
    found: dict[str | float, Tree] = {}
    for pool in pools:
        name = text(pool, "name")
        found.setdefault(float(name) if re.fullmatch(r"[0-9]+(\.[0-9]*)?(e[0-9]+)?", name) else name, pool)
    return {text(pool, "name"): pool for pool in found.values()}
