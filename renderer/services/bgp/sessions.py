"""What `status` says of each BGP session."""

from collections.abc import Iterator

from renderer.errors import counted, first_few
from renderer.pfsense.facts import Facts

_SESSION = "session "


def session_lines(observed: Facts) -> Iterator[str]:
    """A line for each session that sessions.php reported: its state, and its routes if it is up."""
    for subject, state in observed.items():
        if subject.startswith(_SESSION):
            number, *routes = (observed.get(f"routes of {subject}") or "0").split()
            known = f": {first_few(routes, 10)}" if routes else ""
            is_up = (state or "").startswith("Established")
            yield f"{subject}: {state}" + (f", {counted(int(number), 'route')}{known}" if is_up else "")
