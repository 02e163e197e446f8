"""The HAProxy package of a random firewall."""

import base64

from tests.lab import tls
from tests.lab.samples import items

# The backends for each type of frontend, with their servers.
BACKENDS = {
    "http": {"amber": "10.0.1.21", "birch": "10.0.1.22", "cedar": "10.0.1.23"},
    "https": {"delta": "10.0.1.24", "ember": "10.0.1.25"},
    "tcp": {"flint": "10.0.1.26", "grove": "10.0.1.27"},
}
ORIGINS = {name: address for backends in BACKENDS.values() for name, address in backends.items()}
SERVER_PORT = 30080
HOSTS = ["shop.example.com", "api.example.com", "git.lan.example.com", "example.org"]
PATHS = ["/", "/api", "/api/", "/api/v1", "/apiary", "/admin", "/admin/x.php"]
_TESTS = {
    "host_matches": HOSTS,
    "host_ends_with": [".example.com", ".lan.example.com"],
    "host_starts_with": ["api.", "shop"],
    "host_regex": [r"^[^.]+\.example\.com(:[0-9]+)?$", r"^shop\.example\.com(:[0-9]+)?$", "^(api|git)"],
    "path_starts_with": ["/api", "/api/", "/admin"],
    "path_matches": ["/api", "/"],
    "path_ends_with": [".php"],
    "ssl_sni_matches": HOSTS,
    "ssl_sni_ends_with": [".example.com", ".lan.example.com"],
    "custom": ["always_true", "always_false", "src 9.9.9.0/25"],
}
_USUAL = {
    "http": ["host_matches"] * 8 + ["path_starts_with", "source_ip"] * 3 + [k for k in _TESTS if "sni" not in k],
    "https": ["ssl_sni_matches"] * 6 + ["ssl_sni_ends_with", "source_ip"] * 2 + ["custom"],
    "tcp": ["source_ip"] * 5 + ["custom"],
}
_DENIALS = {
    "http": ["http-request_deny"] * 4 + ["http-request_allow", "tcp-request_connection_reject"],
    "https": ["tcp-request_connection_reject", "tcp-request_content_reject"],
    "tcp": ["tcp-request_connection_reject", "tcp-request_content_reject", "tcp-request_connection_accept"],
}
_RAW = ["http-request deny if { path_beg /api }", "http-request set-header Host shop.example.com"]


def generate(dice, virtual, sources):
    """The sections of config.xml. No two frontends have one address and port, since Linux would share it out."""
    addresses = ["wan_ipv4", "wan_ipv4", "lan_ipv4", "any_ipv4", "localhost_ipv4"]
    addresses += [address if address == "5.5.5.4" else f"{address}_ipv4" for address in virtual]
    free = [(address, port) for address in dict.fromkeys(addresses) for port in ("80", "443", "8080", "8443")]
    free = [*dice.sample(free, 6), ("wan_ipv6", "440"), ("any_ipv6", "8000")]
    dice.shuffle(free)
    rows = []
    for number in range(dice.randint(1, 4)):
        mode = dice.choice(["http", "http", "http", "https", "tcp"])
        offload = dice.flags(extaddr_ssl=0.3 * (mode == "http"))
        binds = [free.pop() for _ in range(dice.randint(1, 2))]
        parent = _frontend(dice, f"front{number}", mode, sources) | {
            "a_extaddr": items(*({"extaddr": address, "extaddr_port": port} | offload for address, port in binds)),
            "ssloffloadcert": "site" if offload else "",
        }
        if offload:
            parent |= dice.flags(ssloffloadacl_an=0.2)
        if mode == "http" and dice.chance(0.08):
            parent["advanced"] = _encoded(dice.choice(_RAW).encode())
        shared = {"secondary": "yes", "primary_frontend": parent["name"]}
        rows.append(parent)
        rows += [_frontend(dice, f"shared{number}{n}", mode, sources) | shared for n in range(dice.randint(0, 3))]
    rows.append(_inner(dice, sources))
    pools = [_backend(name, address=address, port=str(SERVER_PORT)) for name, address in ORIGINS.items()]
    pools.append(_backend("relay", forwardto=rows[-1]["name"]))
    package = {"enable": "", "configversion": "00.58", "ha_backends": items(*rows), "ha_pools": items(*pools)}
    issued = tls.certificate(HOSTS[0], *HOSTS[:2])
    pems = {"crt": _encoded(issued.cert_chain_pems[0].bytes()), "prv": _encoded(issued.private_key_pem.bytes())}
    return {
        "installedpackages": {"package": [{"name": "haproxy", "internal_name": "haproxy"}], "haproxy": package},
        "cert": [{"refid": "site", "descr": "site", **pems}],
    }


def _encoded(content):
    return base64.b64encode(content).decode()


def _backend(name, **target):
    server = {"name": "server", "status": "active", **target}
    return {"name": name, "check_type": "none", "ha_servers": items(server)}


def _inner(dice, sources):
    """A frontend that offloads TLS, to which SNI parents lead through the backend `relay`."""
    bind = {"extaddr": "localhost_ipv4", "extaddr_port": "9443", "extaddr_ssl": "yes"}
    fixed = {"status": "active", "ssloffloadcert": "site", "a_extaddr": items(bind)}
    return _frontend(dice, "front_inner", "http", sources) | fixed


def _frontend(dice, name, mode, sources):
    backends = [*BACKENDS[mode], *["relay"] * (mode == "https")]
    acls = []
    for number in range(dice.randint(1, 4)):
        expression = dice.choice(_USUAL[mode])
        acl = {"name": f"{name}_{number}", "expression": expression} | dice.flags(**{"not": 0.2})
        acls += [acl | {"value": value} for value in dice.some(_TESTS.get(expression, sources), 1)]
        if dice.chance(0.2):  # Lines with one name are alternatives.
            acls.append(acl | {"value": dice.choice(_TESTS.get(expression, sources))})
    actions = []
    for _ in range(dice.randint(0, 3)):
        action = dice.choice(_DENIALS[mode]) if dice.chance(0.3) else "use_backend"
        usable = [acl["name"] for acl in acls if "connection" not in action or acl["expression"] == "source_ip"]
        if usable:
            condition = " ".join(dict.fromkeys(dice.choices(usable, k=dice.randint(1, 2))))
            backend = {"use_backendbackend": dice.choice(backends)} if action == "use_backend" else {}
            actions.append({"action": action, "acl": condition} | backend)
    return {
        "name": name,
        "status": "active" if dice.chance(0.93) else "disabled",
        "type": mode,
        "ha_acls": items(*acls),
        "a_actionitems": items(*actions),
        "backend_serverpool": dice.choice(backends) if dice.chance(0.5 if "front" in name else 0.1) else "",
    }
