"""Short ways to write HAProxy's entries."""

import base64

from renderer.exposure.proxy.analysis import Proxy
from renderer.services.filter.traffic.site import Site
from tests.lab.samples import WAN, items

NODE = "192.0.2.11"


def acl(name, expression, value, *flags):
    return {"name": name, "expression": expression, "value": value, **dict.fromkeys(flags, "yes")}


def action(name, condition="", **fields):
    return {"action": name, "acl": condition, **fields}


def use(name, condition=""):
    return action("use_backend", condition, use_backendbackend=name)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def frontend(acls=(), actions=(), default="", name="web", port=80, bind=None, **fields):
    listener = {"extaddr": "wan_ipv4", "extaddr_port": str(port), **(bind or {})}
    rules = {"ha_acls": items(*acls), "a_actionitems": items(*actions), "backend_serverpool": default}
    return {"name": name, "status": "active", "type": "http", "a_extaddr": items(listener), **rules, **fields}


def backend(name, acls=(), actions=(), server=None, **fields):
    servers = items({"name": "node", "address": NODE, "port": "80", **(server or {})})
    return {"name": name, "ha_servers": servers, "a_acl": items(*acls), "a_actionitems": items(*actions), **fields}


def package(frontends, backends=(), **settings):
    return {"enable": "", "ha_backends": items(*frontends), "ha_pools": items(*backends), **settings}


def proxy_of(section):
    aliases = [
        {"name": "office", "type": "network", "address": "10.0.0.0/8"},
        {"name": "roaming", "type": "host", "address": "laptop.example.com"},
        {"name": "web_ports", "type": "port", "address": "80 8000:8001"},
    ]
    config = {
        "interfaces": {"wan": {"enable": "", "ipaddr": WAN}, "opt1": {"enable": "", "ipaddr": "dhcp"}},
        "virtualip": {"vip": [{"mode": "carp", "interface": "wan", "subnet": "203.0.113.2"}]},
        "aliases": {"alias": aliases},
        "installedpackages": {"haproxy": section},
    }
    return Proxy(config, Site(config))
