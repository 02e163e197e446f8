"""A kubeconfig's `oidc` auth provider.

Many issuers accept a refresh token only once. So none is spent unless its successor can be saved where kubectl looks.
"""

import base64
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote_plus

import urllib3
from ruamel.yaml import YAML

from renderer.cluster.access.kubeconfig import Context, read_document
from renderer.errors import PfgitopsError, quoted
from renderer.files import locked, read_text, replace_files
from renderer.proxies import make_pool, proxy_from_environment
from renderer.shapes import Record
from renderer.tls import verifying_context

_MARGIN_SECONDS = 10


def id_token(context: Context, timeout: float) -> tuple[Record, float]:
    """The user's ID token, renewed if need be, under the key of a kubeconfig's user; and the time to renew it."""
    settings = context.user["auth-provider"]["config"]
    if _renewal_time(settings) <= time.time():
        with ThreadPoolExecutor() as worker:  # which a signal does not stop between the issuer's reply and the saving
            settings = worker.submit(_renew, context.user_file, context.user_name, timeout).result()
    return {"token": settings["id-token"]}, _renewal_time(settings)


def _renewal_time(settings: Record) -> float:
    try:
        claims = json.loads(base64.urlsafe_b64decode(settings["id-token"].split(".")[1] + "=="))
        return float(claims.get("exp", "inf")) - _MARGIN_SECONDS
    except (ValueError, LookupError, TypeError, AttributeError):
        return 0


def _renew(path: Path, user: str, timeout: float) -> Record:
    if not path.is_file():
        raise _failure(f"new tokens could not be saved in {path}, which is no file", "Name a file.")
    with locked(path.resolve().parent):
        settings = _settings(read_document(path), user)
        if _renewal_time(settings) > time.time():  # another run was quicker
            return settings
        if not settings.get("refresh-token"):
            raise _failure("the kubeconfig has no refresh token")
        try:
            _save(path, user, {})
        except PfgitopsError:
            raise _failure(f"new tokens could not be saved in {path}", "Make it and its folder writable.") from None
        reply = _ask_issuer(settings, timeout)
        tokens = {key.replace("_", "-"): reply[key] for key in ("id_token", "refresh_token") if reply.get(key)}
        _save(path, user, tokens)
    if "id-token" not in tokens:
        raise _failure("the issuer sent no ID token")
    return settings | tokens


def _ask_issuer(settings: Record, timeout: float) -> Record:
    """The issuer's reply to the refresh token. Some take the client's login in a header, and others in the form."""
    discovery = f"{settings['idp-issuer-url'].rstrip('/')}/.well-known/openid-configuration"
    _, document = _request(settings, discovery, timeout)
    if "token_endpoint" not in document:
        raise _failure("the issuer names no token endpoint", "Check idp-issuer-url.")
    client, secret = settings["client-id"], settings.get("client-secret") or ""
    form = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"]}
    header = urllib3.make_headers(basic_auth=f"{quote_plus(client)}:{quote_plus(secret)}")
    status, reply = _request(settings, document["token_endpoint"], timeout, form, header)
    if status != HTTPStatus.OK and reply.get("error") != "invalid_grant":
        form |= {"client_id": client} | ({"client_secret": secret} if secret else {})
        status, reply = _request(settings, document["token_endpoint"], timeout, form)
    if status != HTTPStatus.OK:
        raise _failure(f"the issuer answered {quoted(reply.get('error') or f'HTTP {status}')}")
    return reply


def _request(
    settings: Record, url: str, timeout: float, form: Record | None = None, headers: Record | None = None
) -> tuple[int, Record]:
    authority = base64.b64decode(settings.get("idp-certificate-authority-data") or "").decode()
    tls = verifying_context(settings.get("idp-certificate-authority") or None, cadata=authority or None)
    try:
        with make_pool(tls, proxy_from_environment(url)) as pool:
            if form:
                response = pool.request("POST", url, None, form, headers, encode_multipart=False, timeout=timeout)
            else:
                response = pool.request("GET", url, timeout=timeout)
    except urllib3.exceptions.SSLError as error:
        raise _failure(f"TLS to the issuer failed: {error}", "Check idp-certificate-authority.") from None
    except urllib3.exceptions.HTTPError:
        raise _failure("the issuer did not answer", "Check idp-issuer-url, and that it is up.") from None
    try:
        return response.status, dict(response.json())
    except (ValueError, TypeError):
        return response.status, {}


def _save(path: Path, user: str, tokens: Record) -> None:
    """Put tokens into the kubeconfig, keeping its comments. With none, this shows that it can be done."""
    text, yaml, stream = read_text(path), YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.allow_duplicate_keys, yaml.width = True, True, 2**20
    document = yaml.load(text)
    _settings(document, user).update(tokens)
    if text.lstrip().startswith("{"):
        json.dump(document, stream, indent=2, default=str)
    else:
        yaml.dump(document, stream)
    replace_files({path: (stream.getvalue() if tokens else text).encode()}, durable=True)


def _settings(document: Record, user: str) -> Record:
    settings: Record = next(row for row in document["users"] if row["name"] == user)["user"]["auth-provider"]["config"]
    return settings


def _failure(reason: str, fix: str = "Log in again, as you do for kubectl.") -> PfgitopsError:
    return PfgitopsError(f"the kubeconfig's OIDC login has expired and cannot be renewed: {reason}. {fix}")
