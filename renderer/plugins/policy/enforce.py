"""Checking what the plugins made against the policy."""

from dataclasses import replace

from renderer.cluster.kinds.config_map import ConfigMap
from renderer.cluster.kinds.service import Service
from renderer.plugins.model.context import EntryClaim, RenderContext
from renderer.plugins.model.matching import ALL_HOSTS
from renderer.plugins.model.proxied import ProxiedObject
from renderer.plugins.policy.permit import Permit, is_trusted_namespace
from renderer.services.bgp.kinds import FRR_NEIGHBOR
from renderer.services.certs.kinds import CERTIFICATE
from renderer.services.haproxy.fields import is_primary
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.vip.kinds import VIRTUAL_IP


def mark_tenants(context: RenderContext) -> None:
    """Mark the objects of the namespaces that are not trusted, so that they lose to the others in a conflict."""
    namespaces = {found.namespace for found in context.cluster if found.NAMESPACED}
    tenants = {namespace for namespace in namespaces if not is_trusted_namespace(context.policy, namespace)}
    marked = {found.subject: replace(found, is_tenant=True) for found in context.cluster if found.namespace in tenants}
    context.cluster = replace(context.cluster, objects=context.cluster.objects | marked)


def enforce_policy(context: RenderContext) -> None:
    """Report each breach as an error of the object that caused it. Runs before routes and names become entries."""
    if context.policy is None:
        return
    for proxied in context.proxied:
        _check_proxied(proxied, Permit.of(context.policy, proxied.origin, context.where(proxied.origin)))
    for dns in context.names:
        for name in dict.fromkeys((dns.name, dns.name.removeprefix("*."))):  # a wildcard answers for its domain too
            Permit.of(context.policy, dns.origin, dns.where).require_listed("domains", name)
    _check_access(context)
    reserved = _reserved(context)
    for claim in context.claims:
        permit = Permit.of(context.policy, claim.origin, claim.where)
        if claim.entry.name in reserved and claim.origin.NAMESPACED:
            kind = claim.entry.kind
            what = f"declaring the {kind.noun} {claim.entry.key!r}, which {reserved[claim.entry.name]}"
            permit.refuse({BACKEND: "backends", FRONTEND: "frontends"}.get(kind, "resources"), what)
        if isinstance(claim.origin, ConfigMap | Service) and claim.entry.kind is FRONTEND:
            permit.check_listeners(claim.entry.record)
        if isinstance(claim.origin, ConfigMap) and claim.entry.kind in (FRONTEND, BACKEND):
            _check_declared(claim, permit)
        checks = {VIRTUAL_IP: _check_virtual_ip, CERTIFICATE: _check_certificate, FRR_NEIGHBOR: _check_password}
        if isinstance(claim.origin, ConfigMap) and (check := checks.get(claim.entry.kind)):
            check(claim, permit)


def _reserved(context: RenderContext) -> dict[str, str]:
    """The entries that tenants may at most use, each with the reason."""
    parents = [name for options in context.plugins.values() for name in options.get("defaultFrontend", ())]
    backends = [options["defaultBackend"] for options in context.plugins.values() if "defaultBackend" in options]
    for destination in context.plugins.get("haproxy-ingress-proxy", {}).get("classes", {}).values():
        parents += destination.get("frontend", ())
        if "backend" in destination:
            backends.append(destination["backend"])
    shared = [*map(FRONTEND.entry_name, [*parents, *context.external_frontends]), *map(BACKEND.entry_name, backends)]
    trusted = (claim for claim in context.claims if Permit.of(context.policy, claim.origin, claim.where).is_trusted)
    return dict.fromkeys(shared, "the settings name, so that only a trusted namespace may") | {
        claim.entry.name: f"belongs to {claim.origin.subject}" for claim in trusted if claim.origin.NAMESPACED
    }


def _check_proxied(proxied: ProxiedObject, permit: Permit) -> None:
    permit.require_listed("frontends", proxied.parent)
    permit.require_listed("backends", proxied.backend)
    for hosts in dict.fromkeys(rule.hosts for rule in proxied.rules):
        if hosts == ALL_HOSTS:
            permit.require_switch("noHost", "a rule with no host")
        else:
            permit.require_listed("domains", str(hosts))
    if proxied.template:
        permit.require_switch("frontendDefinitionTemplate", "that annotation")
        permit.check_definition(proxied.template, FRONTEND.fields)
    if proxied.certificate:
        permit.require_listed("certificates", proxied.certificate)


def _check_access(context: RenderContext) -> None:
    for request in context.access:
        permit = Permit.of(context.policy, request.origin, request.where)
        for source in request.allow_from:
            permit.require_source(source)
        for interface in request.allow_on:
            permit.require_listed("allowOn", interface)
        if request.listen:
            permit.check_listener(*request.listen)


def _check_certificate(claim: EntryClaim, permit: Permit) -> None:
    permit.require_listed("certificates", claim.entry.key)
    secret = claim.entry.record["tlssecret"]
    if not secret.startswith(f"{claim.origin.namespace}/"):
        permit.refuse("trusted", f"the Secret {secret}, which is in another namespace")


def _check_declared(claim: EntryClaim, permit: Permit) -> None:
    record = claim.entry.record
    permit.check_definition(record, claim.entry.kind.fields)
    # Whoever may declare a name can stand in for the entry that others use under it.
    permit.require_listed("backends" if claim.entry.kind is BACKEND else "frontends", claim.entry.key)
    if not is_primary(record):
        permit.require_listed("frontends", record.get("primary_frontend", ""))
        permit.require_switch(
            "frontendDefinitionTemplate", "a secondary frontend, whose actions reach its whole parent"
        )


def _check_virtual_ip(claim: EntryClaim, permit: Permit) -> None:
    permit.require_listed("listen", claim.entry.key)
    _check_password(claim, permit)


def _check_password(claim: EntryClaim, permit: Permit) -> None:
    if password := claim.entry.record.get("password"):
        permit.require_listed("secrets", password.name)
