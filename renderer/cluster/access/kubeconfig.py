"""Kubeconfig files, merged as kubectl merges them. The kubernetes package lets the last file choose the context."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError

from renderer.errors import PfgitopsError, quoted, suggestion
from renderer.files import read_text
from renderer.shapes import Record

_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_Documents = dict[Path, Record]


@dataclass(frozen=True, repr=False)
class Context:
    """One context's cluster and user, with absolute paths. `user_file` is the kubeconfig that defines the user."""

    name: str
    cluster: Record
    user: Record
    user_name: str = ""
    user_file: Path = Path()

    @property
    def files(self) -> list[Path]:
        """The certificates, keys and tokens that it keeps in files of their own."""
        return [Path(part[key]) for part in (self.cluster, self.user) for key in _PATH_KEYS if key in part]


def kubeconfig_paths(given: Path | None) -> list[Path]:
    """The files that `--kubeconfig` or else KUBECONFIG names, in order, or else the default one."""
    listed = str(given or os.environ.get("KUBECONFIG") or _default_path())
    names = [listed] if given and os.path.lexists(given) else listed.split(os.pathsep)
    return [Path(name).expanduser().absolute() for name in dict.fromkeys(names) if name]


def read_context(paths: list[Path], name: str | None) -> Context:
    """The named context, or else the current one. The first file that sets a value or defines a name wins."""
    documents = {path: document for path in paths if path.exists() and (document := read_document(path))}
    if not documents:
        if not name and paths == [_default_path()] and "KUBERNETES_SERVICE_HOST" in os.environ:
            return _pod_context()
        raise unusable(f"missing or empty: {', '.join(map(str, paths))}")
    name = name or next(filter(None, (document.get("current-context") for document in documents.values())), None)
    if not name:
        raise unusable("no file sets current-context")
    context, _ = _find(documents, "context", name)
    cluster, _ = _find(documents, "cluster", context.get("cluster", ""))
    if "server" not in cluster:
        raise unusable(f"the cluster {quoted(context['cluster'])} has no server")
    if cluster.get("insecure-skip-tls-verify", True) is not True:  # the text "false" must not turn the check off
        raise unusable("insecure-skip-tls-verify must be true or false, with no quotes")
    scheme, address = cluster["server"].split("://", 1) if "://" in cluster["server"] else ("http", cluster["server"])
    cluster["server"] = f"{scheme.lower()}://{address}"
    if context.get("user") not in _names(documents, "user"):
        return Context(name, cluster, {})  # kubectl too goes on without a login, which suits `kubectl proxy`
    user, user_file = _find(documents, "user", context["user"])
    return Context(name, cluster, user, context["user"], user_file)


def read_document(path: Path) -> Record:
    """One kubeconfig's content. No message quotes it, since it holds keys."""
    yaml = YAML(typ="safe", pure=True)
    yaml.version, yaml.allow_duplicate_keys = (1, 1), True  # as kubectl reads it: `no` is false
    try:
        document = next(yaml.load_all(read_text(path)), None) or {}
    except MarkedYAMLError as error:
        raise unusable(f"{path}:{error.problem_mark.line + 1} is not valid YAML") from None
    if not isinstance(document, dict):
        raise unusable(f"{path} is not a kubeconfig")
    return document


def unusable(reason: str) -> PfgitopsError:
    """The error for a kubeconfig that gives no cluster or no login."""
    return PfgitopsError(f"the kubeconfig cannot be used ({reason}). Check --kubeconfig, KUBECONFIG and --context.")


@contextmanager
def kubeconfig_errors() -> Iterator[None]:
    """Turn a malformed kubeconfig's failures into ours. Their own messages may quote it, keys included."""
    try:
        yield
    except PfgitopsError:
        raise
    except Exception as error:  # noqa: BLE001 - it can raise nearly anything
        from kubernetes.config import ConfigException  # noqa: PLC0415 - slow to import

        reason = str(error).partition(" in ")[0] if isinstance(error, ConfigException) else type(error).__name__
        raise unusable(reason.rstrip(".")) from None


def _default_path() -> Path:
    return Path("~/.kube/config").expanduser()


def _pod_context() -> Context:
    from kubernetes.client import Configuration  # noqa: PLC0415 - slow to import
    from kubernetes.config import incluster_config  # noqa: PLC0415

    pod = Configuration()
    incluster_config.load_incluster_config(pod)
    cluster = {"server": pod.host, "certificate-authority": pod.ssl_ca_cert}
    return Context("", cluster, {"tokenFile": incluster_config.SERVICE_TOKEN_FILENAME})


def _names(documents: _Documents, kind: str) -> list[str]:
    return [row.get("name") for document in documents.values() for row in document.get(f"{kind}s") or []]


def _find(documents: _Documents, kind: str, name: str) -> tuple[Record, Path]:
    """The first cluster, user or context of that name, and its file. A later one adds nothing to it."""
    for path, document in documents.items():
        rows = [row for row in document.get(f"{kind}s") or [] if row.get("name") == name]
        if len(rows) > 1:
            raise unusable(f"{path} defines the {kind} {quoted(name)} more than once")
        if rows:
            return _resolve(rows[0].get(kind) or {}, path.parent), path
    hint = suggestion(str(name), map(str, _names(documents, kind)))
    raise unusable(f"there is no {kind} {quoted(name)}{'.' + hint if hint else ''}")


def _resolve(entry: Record, folder: Path) -> Record:
    """The entry without its empty values, and with its paths taken from the folder of its own file."""
    entry = {key: str(folder / value) if key in _PATH_KEYS else value for key, value in entry.items() if value}
    if os.sep in entry.get("exec", {}).get("command", ""):
        entry["exec"] = entry["exec"] | {"command": str(folder / entry["exec"]["command"])}
    return entry
