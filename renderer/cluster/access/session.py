"""A login to one cluster, kept fresh for as long as a command runs."""

import copy
import logging
import math
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import urllib3

from renderer.cluster.access import oidc
from renderer.cluster.access.exec_plugin import run_plugin
from renderer.cluster.access.kubeconfig import Context, kubeconfig_errors, kubeconfig_paths, read_context, unusable
from renderer.cluster.access.transport import cluster_tls
from renderer.errors import PfgitopsError
from renderer.files import read_text
from renderer.proxies import make_pool, proxy_from_environment
from renderer.shapes import Record

_FIXED_CREDENTIALS = {"token", "username", "client-certificate", "client-certificate-data", "auth-provider"}
log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Login:
    """What a request needs: connections, which hold any client certificate, and headers.

    `user` is the kubeconfig's user, with the credentials that were fetched for it. `proxy` is fit for a message.
    """

    pool: urllib3.PoolManager
    headers: urllib3.HTTPHeaderDict
    user: Record
    expiry: float
    proxy: str


class Session:
    """The logins to the cluster that was chosen at the start. A later `kubectl config use-context` does not move it."""

    def __init__(self, kubeconfig: Path | None, context: str | None, timeout: float) -> None:
        self._timeout, self._lock = timeout, threading.Lock()
        with kubeconfig_errors():
            self._paths = kubeconfig_paths(kubeconfig)
            self._kubeconfigs = _contents(self._paths)
            self._context = read_context(self._paths, context)
            self.host = _host(self._context)
            self._files = _contents(self._context.files)
            self._login = _log_in(self._context, timeout)
        if self._context.cluster.get("insecure-skip-tls-verify"):
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            log.warning("the kubeconfig turns off the check of the cluster's identity. Give it certificate-authority.")

    def login(self, refused: Login | None = None) -> Login:
        """The present login. It is made anew when it has expired or was `refused`, or when one of its files changed."""
        with self._lock, kubeconfig_errors():
            kubeconfigs = _contents(self._paths)
            context = self._context if kubeconfigs == self._kubeconfigs else self._read_context_again()
            files = _contents(context.files)
            changed = (context, files) != (self._context, self._files)
            if changed or self._login is refused or self._login.expiry <= time.time():
                self._login = _log_in(context, self._timeout)
            self._kubeconfigs, self._context, self._files = kubeconfigs, context, files
            return self._login

    def _read_context_again(self) -> Context:
        context = read_context(self._paths, self._context.name)
        if _host(context) != self.host:
            raise PfgitopsError(
                f"the kubeconfig now names {_host(context)} in place of {self.host}. "
                "If that is the cluster that you mean, start pfgitops again."
            )
        return context


def _contents(paths: list[Path]) -> dict[Path, bytes]:
    """What these files hold. A pipe is left out, since it can be read only once."""
    contents = {}
    for path in paths:
        with suppress(OSError):
            if path.is_file():
                contents[path] = path.read_bytes()
    return contents


def _host(context: Context) -> str:
    """The server's address. A login in it is never sent, and must not reach a message."""
    return _without_login(context.cluster["server"]).rstrip("/")


def _without_login(address: str) -> str:
    return re.sub(r"(?<=//).*@", "", address)


def _log_in(context: Context, timeout: float) -> Login:
    user, expiry = _fetch_credentials(context, timeout)
    headers = _impersonation(user)
    if authorization := _authorization(user).strip():
        if not (authorization.isascii() and authorization.isprintable()):
            raise PfgitopsError(
                "the cluster's token holds a line break or a character that is not ASCII. Copy it again."
            )
        headers["Authorization"] = authorization
    proxy = context.cluster.get("proxy-url") or proxy_from_environment(_host(context))
    pool = make_pool(cluster_tls(context.cluster, user), proxy, context.cluster.get("tls-server-name"))
    return Login(pool, headers, user, expiry, _without_login(proxy))


def _fetch_credentials(context: Context, timeout: float) -> tuple[Record, float]:
    """The user with what its token file, issuer or plugin gives, and the time when that expires."""
    user, expiry = dict(context.user), math.inf
    plugin, fetched = user.pop("exec", None), dict[str, object]()
    if "tokenFile" in user:
        path = Path(user.pop("tokenFile"))
        if path.exists() or "token" not in user:
            fetched = {"token": read_text(path).strip()}
    elif user.get("auth-provider", {}).get("name") == "oidc":
        del user["auth-provider"]
        fetched, expiry = oidc.id_token(context, timeout)
    elif plugin and _FIXED_CREDENTIALS.isdisjoint(user):
        fetched, expiry = run_plugin(plugin, context.cluster, timeout)
    return user | fetched, expiry


def _authorization(user: Record) -> str:
    """The value of the Authorization header, if the user has one."""
    if "auth-provider" in user:
        return _provider_authorization(user)
    if user.get("token"):
        return f"Bearer {user['token']}"
    if "username" in user and "password" in user:
        return urllib3.make_headers(basic_auth=f"{user['username']}:{user['password']}")["authorization"]
    return ""


def _provider_authorization(user: Record) -> str:
    """The header from an older provider such as `gcp`, which the kubernetes package knows."""
    from kubernetes import client, config  # noqa: PLC0415 - slow to import

    document = {
        "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
        "clusters": [{"name": "chosen", "cluster": {}}],
        "users": [{"name": "chosen", "user": copy.deepcopy(user)}],
    }
    configuration = client.Configuration()
    config.load_kube_config_from_dict(document, "chosen", configuration, persist_config=False)
    return next((setting["value"] or "" for setting in configuration.auth_settings().values()), "")


def _impersonation(user: Record) -> urllib3.HTTPHeaderDict:
    """The headers for `as` and its companions."""
    pairs = [(header, user[key]) for key, header in (("as", "User"), ("as-uid", "Uid")) if key in user]
    pairs += [("Group", group) for group in user.get("as-groups", [])]
    for key, values in user.get("as-user-extra", {}).items():
        pairs += [(f"Extra-{quote(key, safe='')}", value) for value in values]
    if pairs and "as" not in user:
        raise unusable("as-uid, as-groups and as-user-extra need `as`")
    headers = urllib3.HTTPHeaderDict()
    for name, value in pairs:
        if not value.isprintable():
            raise unusable("a name to impersonate holds a control character")
        headers.add(f"Impersonate-{name}", value.encode().decode("latin-1"))  # so that it is sent as UTF-8
    return headers
