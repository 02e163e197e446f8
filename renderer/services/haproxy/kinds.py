"""HAProxy's kinds of entry."""

from renderer.pfsense.kinds import Kind, by_name
from renderer.services.haproxy import checks, describe, risks
from renderer.services.haproxy.fields import BACKEND_FIELDS, FRONTEND_FIELDS

BACKEND = Kind(
    folder="haproxy/backends",
    noun="backend",
    path=("installedpackages", "haproxy", "ha_pools", "item"),
    fields=BACKEND_FIELDS,
    key=by_name,
    check=checks.check_backend,
    imports_drift=True,
    describe=describe.describe_backend,
    described_fields=("ha_servers",),
    risks=risks.backend_risks,
    is_routine=risks.only_nodes_change,
    always_marked=False,
)
FRONTEND = Kind(
    folder="haproxy/frontends",
    noun="frontend",
    path=("installedpackages", "haproxy", "ha_backends", "item"),  # sic: the package's name for its frontends
    fields=FRONTEND_FIELDS,
    key=by_name,
    check=checks.check_frontend,
    imports_drift=True,
    sorted_by_key=True,  # among the frontends of one parent, the first `use_backend` that matches wins
    describe=describe.describe_frontend,
    described_fields=describe.RULE_FIELDS,
    risks=risks.frontend_risks,
    source_risks=risks.frontend_source_risks,
    always_marked=False,
)
