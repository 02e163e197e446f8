"""What the controller leaves behind: recorded, or made up for a test."""

import json

from renderer import yaml_reader, yaml_writer
from renderer.pfsense import configxml
from renderer.pfsense.dialect import LEGACY
from renderer.pusher.planning.inventory import Inventory
from renderer.services.registry import KINDS
from tests.support import EMPTY_FIREWALL, FIXTURES

CASES = sorted(path.parent.name for path in (FIXTURES / "controller").glob("*/store.json"))
MARK = "created by kpc - do not edit"
NAME = "kubernetes-pfsense-controller"
PROXY = {"haproxy-ingress-proxy": {"enabled": True, "defaultFrontend": "http-80", "defaultBackend": "traefik"}}
DECLARATIVE = {"haproxy-declarative": {"enabled": True}}
# The edits to the objects of a recording that migrate asks for.
REPAIRS = {
    "declarative-edge-cases": {
        "serviceName: internal": "serviceName: dual",
        "serviceName: absent": "serviceName: dual",
        "servicePort: 81": "servicePort: 80",
    },
    "declarative-frontends": {'extaddr_ssl: "yes"': "", "serverpool: absent": "serverpool: manual", "1:30": "90"},
    "dns-aliases": {"absent.example.com\n": "edge.example.com\n"},
    "ingress-annotations": {"backend: absent": "backend: traefik", "absent": "http-80"},
    "ingress-edge-cases": {"{not json": "{}"},
    "metallb-edge-cases": {"peergroup: metallb": "asnum: 64512"},
}


def parsed(text):
    return configxml.parse(text.encode(), "config.xml").config


def firewall_with(sections, base=EMPTY_FIREWALL):
    """A config.xml after pfSense has stored these sections, as they came over XML-RPC."""
    config = parsed(base)
    packages = config["installedpackages"] | sections.get("installedpackages", {})
    return LEGACY.dump(config | sections | {"installedpackages": packages})


def recorded_firewall(case):
    folder = FIXTURES / "controller" / case
    return firewall_with(json.loads((folder / "after.json").read_text()), (folder / "before.xml").read_text())


def recorded_inputs(case):
    """The case's objects, and the controller's state after its sync."""
    objects = yaml_reader.parse((FIXTURES / "golden" / f"controller-{case}" / "cluster.yaml").read_text(), case)
    return [*objects, json.loads((FIXTURES / "controller" / case / "store.json").read_text())]


def repaired_inputs(case):
    text = yaml_writer.dump(*recorded_inputs(case)[:-1])
    for old, new in REPAIRS.get(case, {}).items():
        assert old in text
        text = text.replace(old, new)
    return [*yaml_reader.parse(text, case), recorded_inputs(case)[-1]]


def rows(config):
    """The rows of every entry on a firewall, without the aliases nested in them."""
    return {
        f"{kind.folder}/{key}": [{name: each.row[name] for name in each.row if name != "aliases"} for each in found]
        for kind in KINDS.values()
        for key, found in Inventory(kind, config).found.items()
    }


def config_map(name, data, namespace="kube-system"):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data}


def configuration(plugins, owner="demo", name=NAME, **options):
    text = yaml_writer.dump({"controller-id": owner, "enabled": True, "plugins": plugins})
    return config_map(f"{name}-config", {"config": text}, **options)


def store(state=None, name=NAME, **options):
    return config_map(f"{name}-store", {plugin: json.dumps(each) for plugin, each in (state or {}).items()}, **options)


def migrate(repo, *objects, flags=(), code=0, env=None):
    """Migrate from these objects. The result's `out` has its lines joined, so that wrapping does not matter."""
    repo.write("dump.yaml", *objects)
    result = repo.run("migrate", "-f", "dump.yaml", *flags, code=code, env=env)
    return type(result)(result.code, " ".join(result.out.split()), result.err)


def move_over(repo, *objects, flags=()):
    """Follow the guide, up to the apply."""
    result = migrate(repo, *objects, flags=flags)
    repo.run("snapshot", "-f", "dump.yaml")
    rendered = repo.run("render")
    assert "claims.json" not in rendered.out + rendered.err
    repo.commit()
    return result


def claims(repo, folder="rendered"):
    return json.loads(repo.read(f"{folder}/claims.json"))["entries"]
