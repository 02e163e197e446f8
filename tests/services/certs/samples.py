"""Certificates, their Secrets, and a site that presents one."""

import base64
from datetime import UTC, datetime, timedelta

from tests.lab.tls import authority
from tests.objects import declared, frontend
from tests.pusher.samples import pool

SHOP = {"type": "certificate", "name": "Shop", "secretName": "shop-tls"}


def issue(name, start=-1, end=89, issuer=None):
    """The files of a TLS Secret whose certificate is valid between these days from now."""
    dates = [datetime.now(UTC) + timedelta(days=days) for days in (start, end)]
    leaf = (issuer or authority()).issue_cert(name, common_name=name, not_before=dates[0], not_after=dates[1])
    return {"tls.crt": b"".join(pem.bytes() for pem in leaf.cert_chain_pems), "tls.key": leaf.private_key_pem.bytes()}


def encoded(content):
    return base64.b64encode(content).decode()


def hand_certificate(refid, name, files, more=""):
    pems = f"<crt>{encoded(files['tls.crt'])}</crt><prv>{encoded(files['tls.key'])}</prv>"
    return f"<cert><refid>{refid}</refid><descr>{name}</descr>{pems}{more}</cert>"


def shop(*certificates):
    """A frontend on port 443 that presents `Shop`, and these resources."""
    bind = {"extaddr": "wan_ipv4", "extaddr_port": 443, "extaddr_ssl": "yes"}
    return declared(
        pool("web"), frontend("www", "web", a_extaddr=[bind], ssloffloadcert={"certificate": "Shop"}), *certificates
    )
