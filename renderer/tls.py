"""The check of a server's certificate, for the firewall, the probes and the cluster."""

import ssl


def verifying_context(
    cafile: str | None = None, capath: str | None = None, cadata: str | None = None
) -> ssl.SSLContext:
    """A context that checks the chain and the name, against these authorities or else the system's.

    Python 3.13 also demands that an authority states its key usage, which `openssl req -x509` does not do, and that its
    basic constraints are marked critical, which pfSense 2.7.2 does not do.
    """
    context = ssl.create_default_context(cafile=cafile, capath=capath, cadata=cadata)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
