"""Filling a certificate from the files of its TLS Secret."""

import base64
import hashlib
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from renderer.errors import PfgitopsError, Where, fatal
from renderer.files import read_text
from renderer.pfsense import tree
from renderer.services.certs.chain import Chain, read_chain, stored_chain
from renderer.shapes import Record

_CLOCK_SKEW = timedelta(minutes=5)
_PLACEHOLDER_ISSUER = "CN=cert-manager.local"
_FETCH = "Run `pfgitops secrets -o DIR`, and give --secrets-dir DIR."


def supply(wanted: Record, stored: Record, config: Record, folder: Path | None, where: Where) -> Record:
    """The row that config.xml will hold: the stored one, with the Secret's chain and key if they are at hand."""
    row = dict(stored) or {"refid": _new_refid(wanted["descr"], config), "descr": wanted["descr"], "type": "server"}
    if folder is None:
        if not stored:
            where.error(f"is not on the firewall yet, so it needs the Secret {wanted['tlssecret']}. {_FETCH}", "secret")
        return row
    try:
        chain, key = _read_pair(folder / wanted["tlssecret"])
    except PfgitopsError as error:
        where.error(str(error))
        return row
    old = stored_chain(tree.text(stored, "crt"))
    _check_validity(chain, old, wanted["tlssecret"], where)
    if old and old.issuer != chain.issuer:
        row.pop("caref", None)  # HAProxy would send that authority's chain along
    return row | {"crt": base64.b64encode(chain.pem).decode(), "prv": base64.b64encode(key).decode()}


def _new_refid(name: str, config: Record) -> str:
    """An unused refid. It is made from the name, so that each plan and each firewall gets the same one."""
    taken = {tree.text(row, "refid") for store in ("cert", "ca", "crl") for row in tree.rows(config, store)}
    refids = (hashlib.sha256(f"{name}/{attempt}".encode()).hexdigest()[:13] for attempt in count())
    return next(refid for refid in refids if refid not in taken)


def _read_pair(folder: Path) -> tuple[Chain, bytes]:
    """A Secret's chain, and its key as PEM. No error quotes either file."""
    from cryptography.exceptions import UnsupportedAlgorithm  # noqa: PLC0415 - slow to load
    from cryptography.hazmat.primitives import serialization  # noqa: PLC0415

    chain_path, key_path = folder / "tls.crt", folder / "tls.key"
    for path in (chain_path, key_path):
        if not path.exists():
            raise fatal(f"does not exist. {_FETCH}", path)
    chain = read_chain(read_text(chain_path).encode())
    if chain is None:
        raise fatal("holds no readable PEM certificate. Check that it has been issued.", chain_path)
    try:
        key = serialization.load_pem_private_key(read_text(key_path).encode(), None)
    except TypeError:
        raise fatal("is encrypted, which pfSense cannot use. Store the key with no passphrase.", key_path) from None
    except (ValueError, UnsupportedAlgorithm):
        raise fatal("holds no readable PEM private key. Check the Secret.", key_path) from None
    if key.public_key() != chain.public_key:
        raise fatal("is not the key of the first certificate in tls.crt. Check the Secret.", key_path)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return chain, key.private_bytes(*form)


def _check_validity(chain: Chain, old: Chain | None, secret: str, where: Where) -> None:
    """Refuse to install what clients would reject. One that is installed already must not stop other changes."""
    now, subject = datetime.now(UTC), f"the certificate in the Secret {secret}"
    refuse = where.warn if old and old.pem == chain.pem else where.error
    if chain.issuer == _PLACEHOLDER_ISSUER:
        refuse(f"{subject} is cert-manager's temporary one. Wait until its Certificate is Ready.")
    elif chain.start > now + _CLOCK_SKEW:
        refuse(f"{subject} is not valid before {chain.start:%Y-%m-%d %H:%M} UTC. Wait, or check this machine's clock.")
    elif warning := chain.expiry_warning(now):
        report = refuse if chain.end < now else where.warn
        report(f"{subject} {warning}. Renew it, and fetch the Secret again.")
    elif old and chain.start < old.start:
        where.warn(f"{subject} is older than the one on the firewall. If that is not meant, fetch the Secret again.")
