"""Checks that run from here after a restart: an HTTP request, a TCP connection or a DNS question."""

import http.client
import socket
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import SplitResult

from renderer.errors import Problems, Where
from renderer.fragments.probes import PROBE, ProbeSpec
from renderer.tls import verifying_context

PAUSE_SECONDS = 0.5
_ATTEMPT_SECONDS = 5
# Takes the seconds that it may wait, and gives the reason why it did not pass, or None.
_Attempt = Callable[[float], str | None]


@dataclass(frozen=True)
class Probe:
    """One check. Its name leaves out a URL's query, which may hold a token."""

    name: str
    attempt: _Attempt


def read_probes(texts: Sequence[str], problems: Problems) -> list[Probe]:
    """The probes that these `--probe` values describe."""
    where = Where(problems, field="--probe")
    return prepare_probes([spec for text in texts if (spec := PROBE.read(text, where))], where)


def prepare_probes(specs: Sequence[ProbeSpec], where: Where) -> list[Probe]:
    """These probes, ready to run on this machine."""
    probes = [Probe(str(spec), _attempt(spec, where)) for spec in specs]
    where.problems.stop_on_errors()
    return probes


def failures(probes: Sequence[Probe], timeout: float, stop: threading.Event) -> list[str]:
    """Try the probes until each has passed once, time is up or `stop` is set. Gives a line for each that has not."""
    deadline = time.monotonic() + timeout
    waiting = dict.fromkeys(probes, "interrupted")
    while True:
        for probe in list(waiting):
            if stop.is_set():
                break
            waiting[probe] = _reason(probe, min(timeout, _ATTEMPT_SECONDS))
        waiting = {probe: reason for probe, reason in waiting.items() if reason}
        if not waiting or time.monotonic() >= deadline or stop.wait(PAUSE_SECONDS):
            return [f"{probe.name}: {reason}" for probe, reason in waiting.items()]


def _reason(probe: Probe, seconds: float) -> str:
    try:
        return probe.attempt(seconds) or ""
    except OSError as error:
        return error.strerror or str(error) or "no answer"
    except http.client.HTTPException:
        return "the answer is not HTTP"


def _attempt(spec: ProbeSpec, where: Where) -> _Attempt:
    if spec.url.scheme == "tcp":
        return partial(_tcp, spec.url)
    if spec.url.scheme == "dns":
        return partial(_dns, _resolver(spec.url, where), spec.dns_name)
    return partial(_http, spec.url, dict(option.partition("=")[::2] for option in spec.options))


def _http(url: SplitResult, options: dict[str, str], seconds: float) -> str | None:
    """Try one HTTP request. It connects by itself, so that TLS can ask any address for the Host's certificate."""
    host, secure = url.hostname or "", url.scheme == "https"
    with closing(http.client.HTTPConnection(host, url.port or (443 if secure else 80), seconds)) as connection:
        connection.connect()
        if secure:
            context = verifying_context()
            if "verify" in options:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            name = options.get("host", "").partition(":")[0] or host
            connection.sock = context.wrap_socket(connection.sock, server_hostname=name)
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        connection.request("GET", path, headers={"Host": options.get("host", url.netloc), "User-Agent": "pfgitops"})
        with connection.getresponse() as response:
            status = response.status
    passed = str(status) == options["status"] if "status" in options else status < HTTPStatus.BAD_REQUEST
    return None if passed else f"HTTP {status}"


def _tcp(url: SplitResult, seconds: float) -> None:
    socket.create_connection((url.hostname, url.port or 0), seconds).close()


def _resolver(url: SplitResult, where: Where) -> Any:
    import dns.resolver  # noqa: PLC0415 - slow to import, and seldom needed

    try:
        resolver = dns.resolver.Resolver(configure=not url.hostname)
    except dns.resolver.NoResolverConfiguration:
        return where.error("this machine has no DNS server to ask. Name one, as in dns://192.0.2.1/NAME.")
    if url.hostname:
        resolver.port, resolver.nameservers = url.port or 53, [url.hostname]
    return resolver


def _dns(resolver: Any, name: str, seconds: float) -> str | None:
    import dns.exception  # noqa: PLC0415 - as above

    try:
        answers = (
            resolver.resolve(f"{name}.", kind, lifetime=seconds, raise_on_no_answer=False) for kind in ("A", "AAAA")
        )
        return None if any(answer.rrset for answer in answers) else "the name has no address"
    except dns.exception.DNSException as error:
        return str(error)
