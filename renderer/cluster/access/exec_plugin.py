"""A kubeconfig's credential plugin. The kubernetes package would wait for it for ever, and only log its failure."""

import base64
import json
import math
import os
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from renderer.errors import PfgitopsError, escape_for_log
from renderer.files import read_bytes
from renderer.shapes import Record

_SECONDS_FOR_A_PERSON = 600
_SHOWN_CHARACTERS = 500
_SHORTEST_SECRET = 6
_EXTENSION = "client.authentication.k8s.io/exec"


def run_plugin(plugin: Record, cluster: Record, timeout: float) -> tuple[Record, float]:
    """The plugin's credentials, under the keys of a kubeconfig's user, and the time when they expire."""
    mode = plugin.get("interactiveMode")
    interactive = mode != "Never" and os.isatty(0)
    if mode == "Always" and not interactive:
        raise _failure(plugin, "needs a terminal, since its interactiveMode is Always")
    spec: Record = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster)
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    environment = os.environ | _variables(plugin) | {"KUBERNETES_EXEC_INFO": json.dumps(request, default=str)}
    output = _run(plugin, environment, timeout, interactive=interactive)
    try:
        return _read_reply(json.loads(output), plugin["apiVersion"])
    except (ValueError, LookupError, TypeError, AttributeError):
        wanted = f"an ExecCredential of {plugin['apiVersion']} with a token, or a certificate and its key"
        raise _failure(plugin, f"did not print {wanted}") from None


def _run(plugin: Record, environment: dict[str, str], timeout: float, *, interactive: bool) -> bytes:
    """The plugin's output. On a terminal it speaks for itself, and a person gets time to log in."""
    attended = interactive or sys.stderr.isatty()
    seconds = max(timeout, _SECONDS_FOR_A_PERSON) if attended else timeout
    try:
        process = subprocess.Popen(  # noqa: S603 - the user's own
            [plugin["command"], *map(str, plugin.get("args") or [])],
            env=environment,
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if attended else subprocess.PIPE,
            start_new_session=not attended,
        )
    except OSError as error:
        fix = " ".join((plugin.get("installHint") or "Install it, or correct its command.").split())
        raise _failure(plugin, f"cannot be started: {error.strerror}", fix) from None
    with process:
        try:
            output, said = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired as error:
            fix = "Log in with kubectl first, or raise PFGITOPS_KUBE_TIMEOUT."
            raise _failure(plugin, f"did not end within {seconds:g} s{_quote(plugin, error.stderr)}", fix) from None
        finally:
            if process.returncode is None:
                with suppress(OSError, AttributeError):  # it leads a group only when unattended, and never on Windows
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
    if process.returncode:
        raise _failure(plugin, f"ended with status {process.returncode}{_quote(plugin, said)}")
    return output


def _read_reply(reply: Record, version: str) -> tuple[Record, float]:
    status = reply["status"]
    user = {"token": status["token"].strip()} if status.get("token") else {}
    if status.get("clientCertificateData"):
        user["client-certificate-data"] = base64.b64encode(status["clientCertificateData"].encode())
        user["client-key-data"] = base64.b64encode(status["clientKeyData"].encode())
    if not user or reply["apiVersion"] != version:
        raise ValueError
    expiry = status.get("expirationTimestamp")
    return user, datetime.fromisoformat(expiry).timestamp() if expiry else math.inf


def _cluster_info(cluster: Record) -> Record:
    info = {key: value for key, value in cluster.items() if key not in ("extensions", "certificate-authority")}
    if "certificate-authority" in cluster:
        authority = read_bytes(Path(cluster["certificate-authority"]))
        info.setdefault("certificate-authority-data", base64.b64encode(authority).decode())
    for row in cluster.get("extensions", []):
        if row["name"] == _EXTENSION:
            info["config"] = row["extension"]
    return info


def _variables(plugin: Record) -> dict[str, str]:
    return {row["name"]: str(row["value"]) for row in plugin.get("env") or []}


def _quote(plugin: Record, said: bytes | None) -> str:
    """The end of the plugin's error output, without the values that the kubeconfig gave it, which may be secrets."""
    text = (said or b"").decode(errors="replace")
    arguments = [str(argument) for argument in plugin.get("args") or []]
    values = [argument.partition("=")[2] if argument.startswith("-") else argument for argument in arguments]
    for value in sorted([*values, *_variables(plugin).values()], key=len, reverse=True):
        if len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "***")
    text = escape_for_log(" ".join(text.split())[-_SHOWN_CHARACTERS:])
    return f' and said "{text}"' if text else ""


def _failure(plugin: Record, reason: str, fix: str = "Run it by hand to see why.") -> PfgitopsError:
    return PfgitopsError(f"the kubeconfig's credential plugin failed: {plugin['command']} {reason}. {fix}")
