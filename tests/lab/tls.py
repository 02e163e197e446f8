"""One certificate authority for each test process."""

import functools
import hashlib
import ssl

import trustme


@functools.cache
def authority() -> trustme.CA:
    """Return the authority that signs everything in the lab."""
    return trustme.CA()


@functools.cache
def certificate(common_name: str, *names: str) -> trustme.LeafCert:
    """Return a certificate; its alternative names default to its common name."""
    return authority().issue_cert(*(names or [common_name]), common_name=common_name)


@functools.cache
def server_context(common_name: str, *names: str) -> ssl.SSLContext:
    """Return a context that serves that certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate(common_name, *names).configure_cert(context)
    return context


def fingerprint(common_name: str, *names: str) -> str:
    """Return that certificate's SHA-256, in hex."""
    pem = certificate(common_name, *names).cert_chain_pems[0].bytes().decode()
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).hexdigest()
