"""The forms in which Helm values come."""

import json

import pytest

from renderer import yaml_writer

PLUGINS = {"pfsense-dns-services": {"enabled": True}, "metallb": {"enabled": False}}
VALUES = {"config": {"controller-id": "home", "enabled": False, "plugins": PLUGINS}}


@pytest.mark.parametrize("dump", [json.dumps, yaml_writer.dump])
@pytest.mark.parametrize("values", [VALUES, {"controller": VALUES}, {"spec": {"values": {"a": {"b": VALUES}}}}])
def test_values_are_read_as_json_and_under_an_umbrella_chart(repo, dump, values):
    """Each form gives the same settings and findings."""
    report = repo.run("migrate", "-f", repo.write("values", dump(values))).out
    assert repo.read("pfgitops.yaml").endswith("plugins:\n  pfsense-dns-services:\n    enabled: true\n")
    assert "main switch is off" in report
    assert "had no effect" not in report
