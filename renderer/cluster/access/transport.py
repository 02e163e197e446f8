"""TLS as kubectl has it. The kubernetes package's pool takes no TLS context and no proxy login."""

import ssl

from kubernetes.client import Configuration

from renderer.cluster.access.kubeconfig import unusable
from renderer.tls import verifying_context


def cluster_tls(configuration: Configuration) -> ssl.SSLContext:
    """The context that checks the cluster's certificate and presents the user's."""
    try:
        tls = verifying_context(configuration.ssl_ca_cert)
        if configuration.cert_file:
            tls.load_cert_chain(configuration.cert_file, configuration.key_file, password="")  # never prompt
    except ssl.SSLError:
        raise unusable("a certificate or a key is not PEM, is encrypted, or does not match the other") from None
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the authority may be an intermediate one
    tls.hostname_checks_common_name = False
    if not configuration.verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls
