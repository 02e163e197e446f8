"""The JSON Schemas agree with the validation that they are made from."""

import json
from functools import cache

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from renderer import yaml_reader, yaml_writer
from renderer.errors import PfgitopsError, Problems, Where
from renderer.plugins.sources.declarative import DATA
from renderer.project.schema import schema_text
from renderer.project.settings import read_settings
from tests.objects import backend, frontend, lookup
from tests.support import FIXTURES, ROOT


@cache
def validator(subject):
    return Draft7Validator(json.loads(schema_text(subject)))


def complaints(subject, text):
    """What an editor would say. It reads YAML 1.2, where numbers and booleans have types."""
    return [error.message[:200] for error in validator(subject).iter_errors(YAML(typ="safe", pure=True).load(text))]


def we_accept(subject, text):
    where = Where(Problems())
    try:
        document = yaml_reader.parse(text, "test")[0]
        read_settings(document, where, ROOT) if subject == "settings" else DATA.read(document, where)
    except PfgitopsError:
        return False
    return not where.problems.errors


@cache
def samples():
    found = {"settings": [path.read_text() for path in FIXTURES.rglob("pfgitops.yaml")], "resources": []}
    pending = [yaml_reader.parse(path.read_text(), path.name) for path in FIXTURES.rglob("*.yaml")]
    while pending:
        each = pending.pop()
        if isinstance(each, list):
            pending += each
        elif isinstance(each, dict) and each.get("kind") == "ConfigMap":
            for subject, key in (("settings", "config"), ("resources", "data")):
                found[subject] += filter(None, [(each.get("data") or {}).get(key)])
        elif isinstance(each, dict):
            pending += each.get("items") or []
    return found


@pytest.mark.parametrize("subject", ["settings", "resources"])
def test_a_schema_is_valid_and_accepts_the_fixtures(repo, subject):
    """Whatever of the fixtures we accept, the controller's own files among it, the printed schema accepts too."""
    printed = json.loads(repo.run("schema", *[subject][subject == "settings" :]).out)
    Draft7Validator.check_schema(printed)
    assert printed == validator(subject).schema
    accepted = [text for text in samples()[subject] if we_accept(subject, text)]
    assert len(accepted) > 15
    assert [found for text in accepted for found in complaints(subject, text)] == []


def plugin(name="pfsense-dns-services", **options):
    return {"plugins": {name: options}}


def resources(*each):
    return {"resources": list(each)}


@pytest.mark.parametrize(
    ("document", "accepted"),
    [
        (plugin(enabled=True, serviceLabelSelector=None), True),
        (plugin(enabled="Yes", serviceLabelSelector=""), True),
        (plugin(enabled=False, placeholder={"to": "fill in"}), True),
        (plugin("unknown", enabled=False), True),
        ({"sources": "a, b", "externalFrontends": ""}, True),
        (plugin(enabled=True, placeholder="x"), False),
        (plugin(enabled="maybe"), False),
        (plugin("unknown", enabled=True), False),
        (plugin("metallb", enabled=True, **{"bgp-implementation": "bird"}), False),
        ({"controler-id": "home"}, False),
        ({"controller-id": "two words"}, False),
        ({"sources": {"a": "b"}}, False),
        ({"externalFrontends": {"a": {"type": "udp"}}}, False),
        ({"externalFrontends": "text"}, False),
        ({"assert": [{"from": "wan", "only": []}, {"from": "lan", "never": "*.example.com"}]}, True),
        ({"assert": [{"from": "wan", "only": [], "never": "tcp/22"}]}, False),
    ],
)
def test_settings_get_the_same_verdict(document, accepted):
    """The schema accepts and rejects what we do."""
    text = yaml_writer.dump(document)
    assert (we_accept("settings", text), not complaints("settings", text)) == (accepted, accepted)


@pytest.mark.parametrize(
    ("document", "accepted"),
    [
        (resources(backend("web", lookup("apps/web"), stats_password={"secret": "STATS"})), True),
        (resources(backend("web", {"type": "node-unknown"}, new_field="x"), None), True),
        (resources(frontend("web", a_extaddr={"item": {"extaddr": "wan_ipv4", "extaddr_port": 80}})), True),
        (resources({"type": "bakend"}), False),
        (resources({"definition": {"name": "web"}}), False),
        (resources({"type": "backend"}), False),
        (resources({"type": "backend", "definition": None}), False),
        (resources(backend("two words")), False),
        (resources(backend("web", balance="fastest")), False),
        (resources(backend("web", stats_password="hunter2")), False),
        (resources(backend("web", lookup("apps/web", None))), False),
        (resources(backend("web", lookup("apps/web", nodeSelector="a"))), False),
        (resources(frontend("web", a_extaddr=[{"extaddr_port": "8 0"}])), False),
    ],
)
def test_resources_get_the_same_verdict(document, accepted):
    """The schema accepts and rejects what we do."""
    text = yaml_writer.dump(document)
    assert (we_accept("resources", text), not complaints("resources", text)) == (accepted, accepted)
