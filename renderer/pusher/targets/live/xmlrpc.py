"""One `pfsense.exec_php` call over XML-RPC. With no proxy and no redirect, the password goes to one place."""

import base64
import hashlib
import hmac
import http.client
import logging
import ssl
import xmlrpc.client
from contextlib import closing
from http import HTTPStatus
from xml.parsers.expat import ExpatError

from renderer.errors import PfgitopsError
from renderer.pusher.targets.live.login import Login

MAX_REQUEST_BYTES = 9_000_000  # libxml2 refuses text of 10 MB
MAX_REPLY_BYTES = 100_000_000
_CONNECT_SECONDS = 10
_FAULTS = {
    -1: "refused the login of {user!r}. Check {prefix}USERNAME and {prefix}PASSWORD; 3 failures lock this host out.",
    -2: "accepted the login, but {user!r} lacks the privilege 'System - HA node sync'. Grant it in the User Manager.",
    -32601: "has no pfsense.exec_php method. Check that {prefix}URL names a pfSense firewall.",
}
log = logging.getLogger(__name__)


class CallError(PfgitopsError):
    """A call that failed. `may_have_run`: the script may have started. `retryable`: trying again may help."""

    def __init__(self, message: str, *, may_have_run: bool = False, retryable: bool = False, detail: str = "") -> None:
        super().__init__(message)
        self.may_have_run, self.retryable = may_have_run, retryable
        self.detail = detail  # the firewall's own words, which may hold secrets


class RefusedError(CallError):
    """A call whose login was refused. It is never tried again, since a few failures lock this host out."""


def request_body(code: str) -> bytes:
    """The XML-RPC request that runs this PHP. Raises if the firewall could not parse one so large."""
    body = xmlrpc.client.dumps((code,), "pfsense.exec_php").encode()
    if len(body) > MAX_REQUEST_BYTES:
        size = f"{len(body) / 10**6:.1f} MB, over the limit of {MAX_REQUEST_BYTES // 10**6} MB"
        raise CallError(f"the transaction is {size}. Apply it in parts, with --only or in smaller commits.")
    return body


def exec_php(login: Login, code: str) -> str:
    """Run PHP on the firewall, and give the string that it leaves in `$toreturn`."""
    body = request_body(code)
    credentials = base64.b64encode(f"{login.username}:{login.password}".encode(errors="surrogateescape")).decode()
    headers = {"Authorization": f"Basic {credentials}", "Content-Type": "text/xml", "User-Agent": "pfgitops"}
    path = login.url.path.removesuffix("/xmlrpc.php").rstrip("/") + "/xmlrpc.php"
    log.debug("calling %s", login.address)
    with closing(_connect(login)) as connection:
        try:
            connection.request("POST", path, body, headers)
            response = connection.getresponse()
            data = _body(response)
        except (OSError, http.client.HTTPException) as error:
            what = (
                f"did not answer in {login.timeout:g} s"
                if isinstance(error, TimeoutError)
                else "dropped the connection"
            )
            raise CallError(f"{login.address} {what}.", may_have_run=True, retryable=True) from None
    log.debug("POST %s%s: sent %d bytes; HTTP %d, %d bytes", login.address, path, len(body), response.status, len(data))
    if response.status != HTTPStatus.OK:
        raise _http_error(login, response)
    return _result(login, data)


def _body(response: http.client.HTTPResponse) -> bytes:
    data = response.read(MAX_REPLY_BYTES + 1)
    if response.length and len(data) <= MAX_REPLY_BYTES:  # a read with a limit does not notice an early end
        raise http.client.IncompleteRead(b"")
    return data


def _connect(login: Login) -> http.client.HTTPConnection:
    host, port, timeout = login.url.hostname or "", login.url.port, min(login.timeout, _CONNECT_SECONDS)
    connection = http.client.HTTPConnection(host, port or 80, timeout=timeout)
    if login.tls:
        connection = http.client.HTTPSConnection(host, port or 443, timeout=timeout, context=login.tls)
    try:
        connection.connect()
    except ssl.SSLCertVerificationError as error:
        fix = f"Name its CA in {login.prefix}SSLCAFILE, or pin its SHA-256 in {login.prefix}SSLFINGERPRINT."
        raise CallError(f"the certificate of {login.address} is not trusted: {error.verify_message}. {fix}") from None
    except ssl.SSLError as error:
        raise CallError(f"TLS to {login.address} failed: {error.reason}. Check the scheme and the port.") from None
    except OSError as error:
        fix = f"Check {login.prefix}URL, and that the firewall's rules let this host in."
        raise CallError(
            f"{login.address} cannot be reached: {error.strerror or error}. {fix}", retryable=True
        ) from None
    if login.fingerprint and isinstance(connection.sock, ssl.SSLSocket):
        actual = hashlib.sha256(connection.sock.getpeercert(binary_form=True) or b"").hexdigest()
        if not hmac.compare_digest(actual, login.fingerprint):
            connection.close()
            fix = f"If you know that it was renewed, update {login.prefix}SSLFINGERPRINT."
            raise CallError(
                f"the certificate of {login.address} has the fingerprint {actual}, not the pinned one. {fix}"
            )
    connection.sock.settimeout(login.timeout)
    return connection


def _http_error(login: Login, response: http.client.HTTPResponse) -> CallError:
    status = response.status
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        target = response.headers.get("Location", "").partition("?")[0].rpartition("@")[2][:200]
        fix = f"Redirects are not followed; set {login.prefix}URL to the firewall's own address."
        return CallError(f"{login.address} redirects to {target!r}. {fix}")
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return CallError(f"{login.address} answered HTTP {status}.", may_have_run=True, retryable=True)
    error = RefusedError if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) else CallError
    return error(
        f"{login.address} answered HTTP {status}. Check that {login.prefix}URL names the firewall's web interface."
    )


def _result(login: Login, data: bytes) -> str:
    if len(data) > MAX_REPLY_BYTES:
        raise CallError(
            f"{login.address} sent more than the limit of {MAX_REPLY_BYTES // 10**6} MB.", may_have_run=True
        )
    if b"<!doctype" in data.lower() or b"<html" in data[:2000].lower():
        fix = f"Check that {login.prefix}URL names the firewall's web interface, by a name that it knows as its own."
        raise CallError(f"{login.address} answered with a web page, not XML-RPC. {fix}", may_have_run=True)
    try:
        (result,), _ = xmlrpc.client.loads(data.decode().lstrip())
    except xmlrpc.client.Fault as fault:
        if isinstance(fault.faultCode, int) and fault.faultCode in _FAULTS:
            text = _FAULTS[fault.faultCode].format(user=login.username, prefix=login.prefix)
            raise RefusedError(f"{login.address} {text}") from None
        message = f"{login.address} answered with XML-RPC fault {fault.faultCode}."
        raise CallError(message, may_have_run=True, detail=str(fault.faultString)) from None
    except (ExpatError, xmlrpc.client.Error, ValueError, TypeError, LookupError):
        message = f"{login.address} did not answer in XML-RPC; its PHP may have crashed. See its system log."
        raise CallError(message, may_have_run=True, detail=data[:10_000].decode(errors="replace")) from None
    if not isinstance(result, str):
        found = "a bare `true`" if result is True else "something else"
        message = f"{login.address} answered {found} in place of a result, which proves nothing. See its system log."
        raise CallError(message, may_have_run=True)
    return result
