"""TLS as kubectl has it."""

import base64
import binascii
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from renderer.cluster.access.kubeconfig import unusable
from renderer.shapes import Record
from renderer.tls import verifying_context


def cluster_tls(cluster: Record, user: Record) -> ssl.SSLContext:
    """The context that checks the cluster's certificate and presents the user's."""
    if not cluster["server"].startswith("https"):
        cluster, user = {}, {}
    try:
        with (
            _pem_file(cluster, "certificate-authority") as authority,
            _pem_file(user, "client-certificate") as certificate,
            _pem_file(user, "client-key") as key,
        ):
            tls = verifying_context(authority)
            if certificate:
                tls.load_cert_chain(certificate, key, password="")  # never prompt
    except (ssl.SSLError, binascii.Error):
        raise unusable("a certificate or a key is not PEM, is encrypted, or does not match the other") from None
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the authority may be an intermediate one
    tls.hostname_checks_common_name = False
    if cluster.get("insecure-skip-tls-verify"):
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls


@contextmanager
def _pem_file(entry: Record, name: str) -> Iterator[str | None]:
    """The file of a certificate or a key. One that the kubeconfig holds itself gets a private file for a moment."""
    if data := entry.get(f"{name}-data"):
        with TemporaryDirectory() as folder:
            file = Path(folder, name)
            file.write_bytes(base64.b64decode(data))
            yield str(file)
    elif name in entry and not Path(entry[name]).is_file():
        raise unusable(f"File does not exist: {entry[name]}")
    else:
        yield entry.get(name)
