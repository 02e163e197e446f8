"""The first rendering and the first plan, tried in memory to learn what they will change and what will stop them."""

from collections.abc import Iterable

from renderer.errors import Problems
from renderer.fragments.claims_file import claim_of
from renderer.fragments.reader import Fragments
from renderer.migration.report import Findings
from renderer.migration.state import ControllerState
from renderer.pfsense import tree
from renderer.pfsense.fields import Reference
from renderer.pfsense.kinds import Entry, Kind
from renderer.plugins.model.context import RenderContext
from renderer.pusher.model import FirewallState
from renderer.pusher.planning.plan import make_plan
from renderer.pusher.planning.request import PlanRequest
from renderer.pusher.planning.resolve import SECRET_PREFIX
from renderer.services.haproxy.kinds import FRONTEND
from renderer.shapes import Record


def compare_entries(state: ControllerState, entries: list[Entry], findings: Findings) -> None:
    """Note the entries that come and go."""
    old, new = {_label(*stored) for stored in state.entries()}, {_label(entry.kind, entry.record) for entry in entries}
    findings.differs(
        "These entries of the controller's are stale, malformed or no longer selected, and will be removed. "
        "Where they are many, apply asks for --allow-deletes.",
        sorted(old - new),
    )
    findings.differs("These entries are not in the controller's state, and will be added.", sorted(new - old))


def _label(kind: Kind, record: Record) -> str:
    """The same for a name in both DNS services, which the state does not tell apart."""
    host, _, name = claim_of(kind, record).removeprefix(f"{kind.folder}/").rpartition("/")
    return f"{kind.noun} {name or '(empty)'}" + (f" of {host}" if host else "")


def secret_variables(entries: Iterable[Entry]) -> list[str]:
    """The environment variables that the pusher will need."""
    values = (value for entry in entries for _, value in tree.leaves(entry.record))
    return sorted({SECRET_PREFIX + v.name for v in values if isinstance(v, Reference) and v.kind == "secret"})


def doubt_references(context: RenderContext, state: ControllerState, findings: Findings) -> None:
    """With no firewall to look at, note what the controller may have passed over because it does not exist."""
    made = {kind.key(record) for kind, record in state.entries() if kind is FRONTEND}
    findings.edit(
        "The controller made no frontend for these. It skipped a parent or backend that does not exist, and a parent "
        "of type tcp; plan refuses them. Check each, or run this again with --config-xml.",
        (
            f"{proxied.origin.subject}: parent {proxied.parent}, backend {proxied.backend}"
            for proxied in context.proxied
            if not any(
                name.startswith(f"{proxied.parent}-{proxied.origin.namespace}-{proxied.origin.name}-") for name in made
            )
        ),
    )
    findings.edit(
        "Check that each enabled DNS service has these host overrides. The controller skipped the aliases of one "
        "that does not exist; plan refuses them.",
        sorted({name.alias_of for name in context.names if name.alias_of}),
    )


def try_plan(fragments: Fragments, firewall: FirewallState, findings: Findings) -> None:
    """Note what would stop the first apply on this firewall."""
    secrets = dict.fromkeys(secret_variables(fragments.entries.values()), "placeholder")
    plan = make_plan(PlanRequest(fragments, None, environment=secrets), firewall, "")
    findings.edit(
        "Correct these, which plan refuses. The controller skipped or stored them without an error.",
        plan.problems.errors,
    )
    findings.edit("A guard will stop the first apply. Decide on each.", plan.refusals)


def note_errors(problems: Problems, findings: Findings) -> bool:
    """Turn errors into edits, and say whether there were any."""
    errors = problems.errors
    findings.edit("Correct these, which rendering refuses. Then run this again, since they may hide more.", errors)
    problems[:] = [problem for problem in problems if problem.severity != "error"]
    return bool(errors)
