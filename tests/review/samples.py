"""Small repositories and frontends for the review's tests."""

import json
import shutil

from renderer.fragments.writer import write_fragments
from renderer.pfsense.kinds import Entry
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from renderer.services.haproxy.routing.conditions import SET_HOST
from tests.objects import backend, declared, frontend, ingress
from tests.pusher.samples import entry

SETTINGS = {
    "plugins": {
        "haproxy-declarative": {"enabled": True},
        "haproxy-ingress-proxy": {"enabled": True, "defaultFrontend": "www", "defaultBackend": "web"},
    }
}
HOSTILE = 'x`<img src=x>@octocat [a](b) ``` "]-->n0 ##[error] </details> %%{init:{}}%% $$x$$ direction TB'


def proxy_settings(**options):
    plugins = SETTINGS["plugins"]
    return {"plugins": plugins | {"haproxy-ingress-proxy": plugins["haproxy-ingress-proxy"] | options}}


def edge(*web, **definition):
    """The frontend `www`, and the backends `web` and `api`."""
    pools = backend("web", *(web or ["192.0.2.11:30080"])), backend("api", "192.0.2.21:8080")
    return declared(*pools, frontend("www", **definition))


def routed(name, pool, *rules, **options):
    return ingress(name, *rules, annotations={"haproxy-ingress-proxy.pfsense.org/backend": pool}, **options)


def acl(name, expression, value, **more):
    return {"name": name, "expression": expression, "value": value} | more


def use(pool, condition=None):
    return {"action": "use_backend", "acl": condition, "use_backendbackend": pool}


def server(name, address, port="80", **settings):
    return {"name": name, "address": address, "port": port} | settings


def pool(*servers, name="web", **fields):
    return entry(BACKEND, name=name, ha_servers=list(servers), **fields)


def primary(acls=(), actions=(), port="80", **fields):
    usual = {"name": "www", "status": "active", "type": "http", "ha_acls": list(acls), "a_actionitems": list(actions)}
    return entry(FRONTEND, **usual | {"a_extaddr": [{"extaddr": "wan_ipv4", "extaddr_port": port}]} | fields)


def child(name, acls, actions, **fields):
    shared = {"status": "active", "secondary": "yes", "primary_frontend": "www"}
    return entry(FRONTEND, name=name, ha_acls=acls, a_actionitems=actions, **shared | fields)


def compact(*rows, sni=False):
    """A compact frontend. Each row is a text of first labels, and each label's object has its name."""
    names = [[f"{label}.example.com" for label in row.split()] for row in rows]
    test = ("ssl_sni_matches", "") if sni else ("custom", "var(txn.pfgitops_host) -m str ")
    actions = [*([] if sni else [{"action": "custom", "customcustomaction": SET_HOST}]), use("web", "all")]
    folded = child("www-web", [acl("all", test[0], test[1] + " ".join(row)) for row in names], actions)
    objects = {name: f"Ingress apps/{name.partition('.')[0]}" for row in names for name in row}
    note = ", ".join(f"{name} {source}" for name, source in objects.items())
    return Entry(FRONTEND, folded.record, tuple(objects.values()), {"hosts": note})


def put(repo, entries, owner="demo"):
    """Make these entries the work tree's fragments."""
    shutil.rmtree(repo.path / "rendered", ignore_errors=True)
    for path, data in write_fragments(entries, owner).items():
        repo.write(f"rendered/{path}", data)


def stage(repo, before, after):
    put(repo, before)
    repo.commit()
    put(repo, after)


def whole_document(repo, *arguments, code=0):
    return json.loads(repo.run(*(arguments or ("diff", "HEAD")), "--format", "json", code=code).out)


def document(repo, *arguments, code=0):
    """The review's JSON, less the sentences on exposure, which have tests of their own."""
    shown = whole_document(repo, *arguments, code=code)
    lists = shown.keys() & {"attention", "statements"}
    return shown | {key: [item for item in shown[key] if item["topic"] != "exposure"] for key in lists}


def compare(repo, before, after):
    stage(repo, before, after)
    return document(repo)


def texts(statements):
    return [statement["text"] for statement in statements]
