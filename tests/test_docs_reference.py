"""The docs' reference tables: each has one row for everything that the product takes there, and no other row."""

import json
import re

import pytest

from tests.support import FIXTURES, ROOT

DOCS = ROOT / "docs"
# Mappings that have a table of their own, and those whose keys are pfSense's rather than ours.
OPAQUE = ("policy", "plugins", "dnsBackends", "ha_servers", "definition", "template")
# The product reads these one by one, and has no list of them to compare with.
LISTED = {
    ("annotations", "Ingresses and routes"): "enabled frontend backend certificate frontendDefinitionTemplate",
    ("annotations", "TCP Services"): "enabled listen proxyProtocol allowFrom allowOn",
    ("annotations", "DNS"): "enabled hostname target",
    ("commands", "Environment variables"): (
        "PFGITOPS_CONFIG PFGITOPS_OUTPUT PFGITOPS_SKIP KUBECONFIG PFGITOPS_KUBE_TIMEOUT PFSENSE_DEBUG"
    ),
    ("login", "Variables"): (
        "PFSENSE_URL PFSENSE_USERNAME PFSENSE_PASSWORD PFSENSE_PASSWORD_FILE PFSENSE_SSLCAFILE PFSENSE_SSLCAPATH "
        "PFSENSE_SSLFINGERPRINT PFSENSE_INSECURE PFSENSE_TIMEOUT"
    ),
}


def rows(page, heading):
    """The first cell of each table row under a heading, sorted and without its markup."""
    text = (DOCS / f"{page}.md").read_text(encoding="utf-8")
    sections = re.findall(rf"^#+ `?{re.escape(heading)}`?\n(.*?)(?=^#|\Z)", text, re.DOTALL | re.MULTILINE)
    assert len(sections) == 1, f"docs/{page}.md needs one section named {heading}"
    lines = re.findall(r"^\|.*", sections[0], re.MULTILINE)[2:]
    return sorted(re.sub(r"\]\(.*\)|[\[`]", "", line.split("|")[1]).strip() for line in lines)


def schema(repo, subject):
    """What `pfgitops schema` prints, with each reference replaced by its definition."""
    root = json.loads(repo.run("schema", subject).out)

    def inline(part):
        if isinstance(part, list):
            return [inline(item) for item in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return inline(root["definitions"][part["$ref"].rpartition("/")[2]])
        return {keyword: inline(value) for keyword, value in part.items() if keyword != "definitions"}

    return inline(root)


def keys(mapping, but=None):
    """A mapping's keys, sorted. Nested ones are dotted, with `*` for a name that the user chooses."""
    children = mapping.get("properties") or {"*": mapping.get("additionalProperties")}
    found = []
    for name, child in children.items():
        if isinstance(child, dict) and name != but:
            nested = [] if name in OPAQUE else keys(child)
            found += [f"{name}.{key}" for key in nested] or [name]
    return sorted(key for key in found if key != "*")


def variants(part):
    """The mapping for each `type` that an item of a list can have."""
    if isinstance(part, dict) and (tag := part.get("if", {}).get("properties", {}).get("type", {}).get("const")):
        return {tag: part["then"]}
    children = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return {tag: mapping for child in children for tag, mapping in variants(child).items()}


def test_every_setting_has_a_row(repo):
    """The top-level keys are on the settings page, and those of a policy on the tenants page."""
    settings = schema(repo, "settings")

    assert rows("settings", "Keys") == keys(settings)
    assert rows("tenants", "Keys") == keys(settings["properties"]["policy"]["additionalProperties"])


def test_every_plugin_and_option_has_a_row(repo):
    """An option that several plugins take is listed under each of them."""
    plugins = schema(repo, "settings")["properties"]["plugins"]["properties"]

    assert rows("plugins", "The plugins") == sorted(plugins)
    for name, plugin in plugins.items():
        assert rows("plugins", name) == keys(plugin["then"], but="enabled"), name
    assert rows("plugins", "dnsBackends") == keys(plugins["pfsense-dns-services"]["then"]["properties"]["dnsBackends"])


def test_every_resource_and_server_key_has_a_row(repo):
    """Each type is listed, and has a table of its own keys."""
    resources = variants(schema(repo, "resources"))
    servers = variants(resources["backend"]["properties"]["ha_servers"])

    assert rows("resources", "Resource types") == sorted(resources)
    assert rows("resources", "Server types") == sorted(servers)
    for name, mapping in (resources | servers).items():
        assert rows("resources", name) == keys(mapping, but="type"), name


def test_every_command_and_exit_code_has_a_row(repo):
    """The tables agree with `pfgitops --help`."""
    commands, _, rest = repo.run("--help").out.partition("Commands:\n")[2].partition("\n\n")

    assert rows("commands", "Commands") == sorted(re.findall(r"^  (\S+)", commands, re.MULTILINE))
    assert rows("commands", "Exit codes") == re.findall(r"\b\d\b", rest.partition("Exit codes:")[2])


def test_every_folder_of_fragments_has_a_row():
    """The golden cases render every kind of entry."""
    golden = "".join(path.read_text(encoding="utf-8") for path in FIXTURES.glob("golden/*/expected.txt"))

    assert rows("rendering", "Fragments") == sorted(set(re.findall(r"^==> (\S+)/\S+\.xml", golden, re.MULTILINE)))


@pytest.mark.parametrize(("page", "heading"), LISTED)
def test_every_annotation_and_variable_has_a_row(page, heading):
    """None drops out of the docs unnoticed."""
    assert rows(page, heading) == sorted(LISTED[page, heading].split())


def test_every_limit_has_a_row():
    """The stated limits are spread over the readers, so this is the one list of them."""
    assert rows("limits", "Limits") == [
        "A Traefik rule",
        "A YAML or JSON file",
        "A config.xml",
        "A reply from the cluster or the firewall",
        "All fragments together",
        "One fragment",
        "The transaction that an apply sends",
        "Values that come from YAML aliases",
    ]
