"""Real Traefik on loopback, to say which requests a rule matches."""

import contextlib
import http.client
import json
import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from http import HTTPStatus
from pathlib import Path

from tests.lab.loopback import accepts, wait_until
from tests.lab.programs import require


@contextlib.contextmanager
def matching(rules: Sequence[tuple[str, str]], root: Path) -> Iterator[Callable[[int, str, str], bool]]:
    """Load rules, each with its syntax. Gives a function that says whether rule N matches a host and path.

    Each rule also asks for its own number in a header, and leads to Traefik's own service that answers 418.
    """
    routers = {
        f"rule-{number}": {
            "rule": f"{'Headers' if syntax == 'v2' else 'Header'}(`Rule`, `{number}`) && ({rule})",
            "ruleSyntax": syntax,
            "service": "noop@internal",
        }
        for number, (rule, syntax) in enumerate([*rules, ("Path(`/`)", "v3")])
    }
    (root / "routers.yaml").write_text(json.dumps({"http": {"routers": routers}}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    static = {
        "global": {"checkNewVersion": False, "sendAnonymousUsage": False},
        "entryPoints": {"web": {"address": f"127.0.0.1:{port}"}},
        "providers": {"file": {"filename": "routers.yaml", "watch": False}},
    }
    (root / "traefik.yaml").write_text(json.dumps(static))
    command = [require("traefik"), "--configFile=traefik.yaml"]
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)

    def matches(number: int, host: str, path: str) -> bool:
        connection.request("GET", path, headers={"Host": host, "Rule": str(number)})
        response = connection.getresponse()
        response.read()
        return response.status == HTTPStatus.IM_A_TEAPOT

    with (
        (root / "log").open("wb") as log,
        subprocess.Popen(command, cwd=root, env={}, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(lambda: accepts(("127.0.0.1", port)) and matches(len(rules), "a", "/"), "Traefik", 60, 0.05)
            yield matches
        finally:
            connection.close()
            server.kill()
