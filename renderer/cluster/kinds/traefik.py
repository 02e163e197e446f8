"""Traefik's routes. They have no status: neither an address nor a verdict."""

import re

from renderer.cluster.kinds.base import KubeObject, keep_only
from renderer.shapes import ListOf, Parsed, Record, Text

LONGEST_RULE = 16_000
_STRING = r'`[^`]*+`|"(?:\\.|[^"\\])*+"'
_STRING_OR_PRIVATE_CALL = re.compile(
    rf'{_STRING}|\b((?:headers?|query)(?:regexp)?)\s*\((?:{_STRING}|[^()`"])*+\)', re.IGNORECASE
)


def _without_secrets(rule: str) -> str:
    """The rule without what it tests headers and queries for, which is often a key. The firewall tests neither."""
    if len(rule) > LONGEST_RULE:
        raise ValueError(f"is longer than {LONGEST_RULE:,} characters. Split it into several routes.")
    return _STRING_OR_PRIVATE_CALL.sub(lambda found: f"{found[1]}(`...`)" if found[1] else found[0], rule)


class TraefikRoute(KubeObject):
    """An IngressRoute of either kind. Its own services are not kept: the firewall hands requests to Traefik."""

    API_VERSIONS = ("traefik.io/v1alpha1", "traefik.containo.us/v1alpha1")
    SHAPE = keep_only(
        spec=keep_only(
            entryPoints=ListOf(Text()),
            ingressClassName=Text(),
            parentRefs=ListOf(keep_only(namespace=Text(), name=Text())),
            routes=ListOf(keep_only(match=Parsed(_without_secrets), syntax=Text())),
        )
    )

    @property
    def routes(self) -> list[Record]:
        return self.spec.get("routes") or []


class IngressRoute(TraefikRoute):
    """Traefik's HTTP routes."""

    PLURAL = "ingressroutes"


class IngressRouteTCP(TraefikRoute):
    """Traefik's TCP routes."""

    PLURAL = "ingressroutetcps"
