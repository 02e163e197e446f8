"""A request's way through HAProxy, in words."""

from collections.abc import Iterator

from renderer.errors import first_few
from renderer.explain.index import Rendered
from renderer.pfsense import tree
from renderer.pfsense.addresses import port_numbers
from renderer.pfsense.records import Normalized
from renderer.plugins.model.matching import Hosts, Paths
from renderer.services.haproxy.describe import binds, servers
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.routing.requests import HttpRequest
from renderer.services.haproxy.routing.routes import routes_of
from renderer.services.haproxy.routing.simulate import Step, follow

_RAW = ("advanced", "custom")


def trace(request: HttpRequest, rendered: Rendered) -> Iterator[str]:
    """What each parent frontend that can receive the request does with it."""
    parents = [parent for parent in rendered.groups if _receives(request, parent, rendered)]
    if not parents:
        yield f"No rendered frontend listens for {request}."
    for parent in parents:
        yield from ("", *_through(request, parent, rendered))


def backend_lines(name: str, rendered: Rendered) -> Iterator[str]:
    """A backend and its servers."""
    entry = rendered.entries.get(BACKEND.entry_name(name))
    if entry is None:
        yield f"backend {name} is not rendered here, so it must exist on the firewall"
        return
    backend = rendered.normalized_records[entry.name]
    yield f"backend {name}{rendered.attribution(entry)}"
    if "a_actionitems" in backend or "advanced_backend" in backend:
        yield "  it has actions or raw text of its own, which are not judged"
    yield from [f"  server {key} at {place}" for key, place in servers(backend).items()] or ["  it has no server"]


def _receives(request: HttpRequest, parent: str, rendered: Rendered) -> bool:
    primary = rendered.normalized_records.get(FRONTEND.entry_name(parent))
    if primary is None:
        return request.scheme != "http" or _parent_type(parent, rendered) != "https"
    return any(_accepts(request, primary, bind) for bind in tree.rows(primary, "a_extaddr"))


def _parent_type(parent: str, rendered: Rendered) -> str:
    return rendered.context.known_type(parent) or "http"


def _accepts(request: HttpRequest, primary: Normalized, bind: Normalized) -> bool:
    ports = port_numbers(tree.text(bind, "extaddr_port"))  # None for an alias, which may hold any port
    if request.port and ports and not any(request.port in span for span in ports):
        return False
    needs_tls = "extaddr_ssl" in bind or primary["type"] == "https"
    return (
        not request.scheme or needs_tls == (request.scheme == "https") or (primary["type"] == "tcp" and not needs_tls)
    )


def _through(request: HttpRequest, parent: str, rendered: Rendered) -> Iterator[str]:
    primary = rendered.entries.get(FRONTEND.entry_name(parent))
    if primary:
        where = ", ".join(binds(rendered.normalized_records[primary.name])) or "its listeners, though it is not active"
        yield f"{request} reaches frontend {parent} on {where}{rendered.attribution(primary)}"
    else:
        yield f"{request} may reach frontend {parent}, which is made by hand: its listeners and own rules are not known"
    steps, rivals = follow(request, rendered.groups[parent])
    for step in steps:
        yield from (f"  {line}" for line in _step(request, parent, step, rendered))
    if not steps or steps[-1].unknown_condition or not (steps[-1].backend or steps[-1].answers):
        ending = "HAProxy answers 503" if _parent_type(parent, rendered) == "http" else "HAProxy closes the connection"
        other = "other " if steps else ""
        yield f"  no {other}rule matches" + (f", and there is no default backend: {ending}" if primary else "")
    for rival in rivals:
        yield f"  ! {rival.entry} has `{rival.text}` for it too; the order of the frontends on the firewall decides"


def _step(request: HttpRequest, parent: str, step: Step, rendered: Rendered) -> Iterator[str]:
    attribution = rendered.attribution(rendered.entries[step.entry], request.host)
    if step.unknown_condition:
        yield f"? {step.text}, if {step.unknown_condition}; that cannot be judged offline{attribution}"
    elif step.name in _RAW:
        yield f"? {step.text}: raw HAProxy text, which is not judged and may change the outcome{attribution}"
    elif not step.backend:
        remark = ": HAProxy answers it itself" if step.answers else ""
        yield f"{step.text}{remark}{attribution}"
    else:
        routes = list(routes_of(parent, step.terms, step.backend))
        for_host = [route for route in routes if route.host == request.host]
        named = [route.requests for route in for_host or routes]
        yield f"it matches {first_few(named)}{attribution}"
        yield from _object_rule(request, parent, step, rendered)
        yield from backend_lines(step.backend, rendered)


def _object_rule(request: HttpRequest, parent: str, step: Step, rendered: Rendered) -> Iterator[str]:
    """The most specific rule for the request, among those of the objects behind the step."""
    exact, sources = Hosts(request.host, "exact"), set(rendered.sources(step.entry, request.host))
    ranks = {hosts: rank for rank, hosts in enumerate((exact, *exact.wider()))}
    found = [
        (
            bool(rule.paths.fallback),
            ranks[rule.hosts],
            -len(rule.paths.path),
            not rule.paths.exact,
            proxied.origin.subject,
            rule,
        )
        for proxied in rendered.context.proxied
        if (proxied.parent, proxied.backend) == (parent, step.backend) and proxied.origin.subject in sources
        for rule in proxied.rules
        if rule.hosts in ranks and rule.paths.covers(Paths(request.path, exact=True))
    ]
    if found:
        *_, subject, rule = min(found)
        match = "Exact" if rule.paths.exact else "fallback" if rule.paths.fallback else "Prefix"
        yield f"  that is the rule {rule.hosts}{rule.paths} ({match}) of {rendered.place(subject)}"
