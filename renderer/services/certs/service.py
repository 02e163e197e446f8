"""The service `certs`: pfSense's certificate manager, which has no daemon."""

from collections.abc import Container, Iterator
from datetime import UTC, datetime
from importlib.resources import files

from renderer.pfsense import tree
from renderer.pfsense.service import FirewallService, projection
from renderer.services.certs import references
from renderer.services.certs.chain import stored_chain
from renderer.services.certs.kinds import CERTIFICATE
from renderer.shapes import Record


def _expiry_lines(config: Record, held: Container[tuple[str, str]]) -> Iterator[str]:
    """How long each managed certificate lasts."""
    for row in tree.rows(config, *CERTIFICATE.path):
        name = CERTIFICATE.key(row)
        if (CERTIFICATE.folder, name) not in held:
            continue
        chain = stored_chain(tree.text(row, "crt"))
        if chain is None:
            yield f"warning: {name} cannot be read. Apply with --secrets-dir."
        elif warning := chain.expiry_warning(datetime.now(UTC)):
            yield f"warning: {name} {warning}. Renew its Secret, and apply with --secrets-dir."
        else:
            yield f"{name} is valid until {chain.end:%Y-%m-%d}"


CERTS = FirewallService(
    name="certs",
    kinds=(CERTIFICATE,),
    script=files(__package__) / "service.php",
    restart_order=0,
    has_daemon=False,
    also_restarts=references.reloaded_services,
    status_lines=_expiry_lines,
    reads=(projection("hasync", "synchronizecerts"), *references.READS),
    checked_when_off=True,
    synced=lambda config: bool(tree.text(config, "hasync", "synchronizecerts")),
    references=lambda _config, _wanted: (),
    check_plan=references.check_users,
)
