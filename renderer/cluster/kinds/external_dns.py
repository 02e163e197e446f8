"""external-dns's own kind."""

from renderer.cluster.kinds.base import KubeObject, keep_only
from renderer.shapes import ListOf, Text


class DNSEndpoint(KubeObject):
    """A list of DNS records."""

    API_VERSIONS = ("externaldns.k8s.io/v1alpha1",)
    PLURAL = "dnsendpoints"
    SHAPE = keep_only(
        spec=keep_only(endpoints=ListOf(keep_only(dnsName=Text(), recordType=Text(), targets=ListOf(Text()))))
    )
