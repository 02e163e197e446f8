"""The plugin `haproxy-ingress-proxy`: a shared frontend for each Ingress and parent."""

import re
from collections.abc import Iterator

from renderer.cluster.kinds.core import Ingress
from renderer.errors import Where, quoted
from renderer.plugins.build.http.acls import as_sent
from renderer.plugins.build.http.annotations import PROXY_OPTIONS, add_sites
from renderer.plugins.model.job import Job, Plugin
from renderer.plugins.model.matching import Hosts, Paths
from renderer.plugins.model.sites import Rule
from renderer.plugins.select.objects import INGRESS_CHOICE, Selection, tidy_name
from renderer.shapes import Record, Struct

_NAME = "haproxy-ingress-proxy"
_CATCH_ALL = [{"path": "/", "pathType": "Prefix"}]


def _run(options: Record, job: Job) -> None:
    selection = Selection(_NAME, options, job)
    for ingress in selection.ingresses(f"{_NAME}.pfsense.org/enabled"):
        add_sites(selection, ingress, list(_rules(ingress, job.at(ingress))))


def _rules(ingress: Ingress, where: Where) -> Iterator[Rule]:
    for number, rule in enumerate(ingress.rules):
        hosts = Hosts.of(tidy_name(rule.get("host", "")), "one label")
        for row in rule.get("http", {}).get("paths") or _CATCH_ALL:
            path = row["path"]
            if not path.startswith("/"):
                where.at("spec.rules").at(number).error(
                    f"the path {quoted(path)} can match nothing. Start it with '/'."
                )
                continue
            if row["pathType"] == "ImplementationSpecific" and re.search(r"[*(|$\[]", path):
                where.at("spec.rules").at(number).warn(
                    f"the path {quoted(path)} is matched as a plain prefix, not as a pattern. Add a Prefix rule for it."
                )
            yield Rule(number, hosts, Paths.of(as_sent(path), exact=row["pathType"] == "Exact"))


PLUGIN = Plugin(_NAME, Struct(INGRESS_CHOICE | PROXY_OPTIONS, doc="Routes each Ingress through HAProxy."), _run)
