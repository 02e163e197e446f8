"""Finding the controller among the inputs, and the files that are written."""

from unittest.mock import Mock

import pytest

from renderer import yaml_reader, yaml_writer
from renderer.cluster.api import ApiError
from renderer.errors import Problems
from renderer.migration.inputs import MigrationInputs
from tests.migration.recordings import (
    DECLARATIVE,
    NAME,
    PROXY,
    claims,
    config_map,
    configuration,
    migrate,
    recorded_inputs,
    store,
)
from tests.objects import ingress, node

VALUES = """
pfsense: {url: "https://fw.example.com", username: kpc-user, password: login-hunter2}
config:
  controller-id: ""
  enabled: false
  extra: 1
  plugins:
    haproxy-ingress-proxy: {enabled: true, ingressLabelSelector: null, defaultFrontend: sni-443, defaultBackend: b}
    metallb:
      enabled: true
      configMap: metallb-system/config
      nodeSelector: x
      options:
        frr:
          template: {asnum: 64512, password: bgp-hunter2, password_type: both}
        openbgp:
          template: {md5sigkey: old-hunter2}
    pfsense-dns-ingresses: {enabeld: true}
    pfsense-dns-services: {enabled: false, allowedHostRegex: <fill in>}
    haproxy-declarativ: {enabled: true}
"""
SETTINGS = """\
controller-id: demo
snapshot: cluster.yaml
externalFrontends:
  sni-443:
    type: https
plugins:
  haproxy-ingress-proxy:
    enabled: true
    defaultFrontend: sni-443
    defaultBackend: b
  metallb:
    enabled: true
    options:
      frr:
        template:
          asnum: '64512'
          password:
            secret: BGP_PASSWORD
          password_type: both
"""


def backends(*names, **options):
    return store(
        {"haproxy-declarative": {"managed_backends": {name: {} for name in names}}, "metallb": None}, **options
    )


def settings(repo, name="pfgitops.yaml"):
    return yaml_reader.parse(repo.read(name), name)[0]


def test_helm_values(repo):
    """Helm values give the settings, the state gives the id and the SNI parent, and no password is kept or shown."""
    repo.write("dump/objects.yaml", recorded_inputs("ingress-https")[-1], node("a", "192.0.2.11"))

    result = repo.run("migrate", "-f", "-", "-f", "dump", stdin=VALUES)

    assert repo.read("pfgitops.yaml").partition("\n")[2] == SETTINGS
    assert claims(repo) == [
        f"haproxy/frontends/sni-443-apps-{name}-demo" for name in ("paths", "two-rules", "wildcard")
    ]
    everything = result.out + result.err + repo.read("pfgitops.yaml") + str(repo.files())
    assert not [word for word in ("hunter2", "kpc-user", "fw.example.com") if word in everything]
    assert {
        "Read the Helm values in standard input and ConfigMap kube-system/kubernetes-pfsense-controller-store.",
        "PFGITOPS_SECRET_BGP_PASSWORD",
        "extra",
        "plugins.metallb.nodeSelector",
        "plugins.pfsense-dns-ingresses, which has no `enabled`",
        "plugins.haproxy-declarativ",
    } <= {line.strip() for line in result.out.splitlines()}
    assert "1. Stop the controller first" in result.out


def test_an_openbgpd_key_in_a_row(repo):
    """A TCP MD5 key among OpenBGPD's parameters becomes a reference, in the values of a Flux HelmRelease too."""
    row = [{"parameters": "tcp md5sig password", "parmvalue": "hunter2"}, {"parameters": "holdtime", "parmvalue": "9"}]
    metallb = {"enabled": True, "bgp-implementation": "openbgp", "options": {"openbgp": {"template": {"row": row}}}}
    values = {"config": {"controller-id": "demo", "plugins": {"metallb": metallb}}}

    migrate(repo, {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "spec": {"values": values}})

    written = settings(repo)["plugins"]["metallb"]["options"]["openbgp"]["template"]["row"]
    assert [each["parmvalue"] for each in written] == [{"secret": "BGP_PARMVALUE"}, "9"]


def test_choosing_between_controllers(repo):
    """Two controllers are an error until the environment names one, and each has the state of its own name."""
    objects = [
        *(configuration(DECLARATIVE, name, name=name, namespace=name) for name in ("edge", "inner")),
        *(backends(f"{name}-web", name=name, namespace=name) for name in ("edge", "inner")),
        config_map("other-store", {"stock": "1"}),
    ]

    assert "edge/edge-config and ConfigMap inner/inner-config could each" in migrate(repo, *objects, code=1).err
    wrong = migrate(repo, *objects, env={"CONTROLLER_NAME": "edge", "CONTROLLER_NAMESPACE": "inner"}, code=1)
    assert "ConfigMap edge/edge-config does not have that name" in wrong.err
    migrate(repo, *objects, env={"CONTROLLER_NAME": "inner"})
    assert (settings(repo)["controller-id"], claims(repo)) == ("inner", ["haproxy/backends/inner-web"])


def test_a_state_of_another_name(repo):
    """The one state in the configuration's namespace is its own; one in another namespace is not."""
    stores = backends("web", namespace="kpc"), backends("foreign", namespace="elsewhere")

    migrate(repo, configuration(DECLARATIVE, name="release", namespace="kpc"), *stores)

    assert claims(repo) == ["haproxy/backends/web"]


def test_no_state(repo):
    """Without the state the settings are written, nothing is claimed, and the user is told what to add."""
    result = migrate(repo, configuration(PROXY), ingress("apps/web", "www.example.com"))

    assert list(repo.files()) == ["pfgitops.json"]
    assert f"with -f and this ConfigMap: {NAME}-store" in result.out


def test_no_objects(repo):
    """With nothing to render, the report says so, and does not announce that every entry will be removed."""
    result = migrate(repo, configuration(DECLARATIVE), backends("web"))

    assert "The inputs hold nothing to render" in result.out
    assert "will be removed" not in result.out


def test_paths_and_id_by_flag(repo):
    """The flags name the owner and both paths, and the settings lead to the folder from where they are."""
    flags = "--controller-id", "home", "--config", "edge/settings.yaml", "-o", "out"

    migrate(repo, configuration({}, ""), store(), flags=flags)

    expected = {"controller-id": "home", "snapshot": "cluster.yaml", "output": "../out", "plugins": {}}
    assert settings(repo, "edge/settings.yaml") == expected
    assert claims(repo, "out") == []


def test_nothing_that_differs_is_overwritten(repo):
    """A second run with the same result is harmless; one with another result writes no file at all."""
    migrate(repo, configuration(DECLARATIVE), backends("web"))
    assert "= rendered/claims.json (unchanged)" in migrate(repo, configuration(DECLARATIVE), backends("web")).out
    (repo.path / "pfgitops.yaml").unlink()

    result = migrate(repo, configuration(DECLARATIVE), backends("api"), code=1)

    assert "rendered/claims.json: already exists with other content" in result.err
    assert claims(repo) == ["haproxy/backends/web"]
    assert not (repo.path / "pfgitops.yaml").exists()


def test_a_foreign_folder(repo):
    """A folder that holds other files does not become the folder of fragments."""
    repo.write("rendered/notes.txt", "mine")

    assert "so it is not ours" in migrate(repo, configuration(DECLARATIVE), store(), code=1).err


AMBIGUOUS = {"managed_frontends": {"p-a-a-a-demo": {"resource": {"namespace": "a", "name": "a"}}}}
TWO_VALUES = [{"config": {"plugins": DECLARATIVE}}] * 2


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([node("a")], "the controller's configuration was not found"),
        ([configuration(PROXY, ""), store()], "controller-id: is empty"),
        ([configuration(PROXY, ""), store({"haproxy-ingress-proxy": AMBIGUOUS})], "Give it with --controller-id"),
        ([configuration(PROXY, "my cluster")], "the controller-id 'my cluster' is not valid"),
        ([config_map("x-config", {"config": "- plugins\n- metallb"})], "(data.config): must hold one YAML mapping"),
        ([config_map("x-config", {"config": "plugins: [metallb"})], "x-config (data.config):1: is not valid YAML"),
        ([configuration(PROXY), config_map(f"{NAME}-store", {"metallb": "{"})], "data.metallb: is not JSON"),
        ([configuration(PROXY), store({"pfsense-dns-services": {"managed_hosts": {"a": 1}}})], "Export it again"),
        (TWO_VALUES, "each hold a configuration"),
        ([configuration(PROXY), {"kind": "Status", "status": "Failure"}], "is an error from the API server"),
    ],
)
def test_bad_input(objects, message, repo):
    """Input that cannot be migrated is an error that says what to do, and nothing is written."""
    assert message in migrate(repo, *objects, code=1).err
    assert not (repo.path / "pfgitops.yaml").exists()


@pytest.mark.parametrize("flags", [("--context", "home"), ("-o", "-")])
def test_bad_usage(flags, repo):
    """Flags that would be ignored or misread are refused."""
    assert flags[0] in migrate(repo, configuration(PROXY), flags=flags, code=2).err


def test_settings_that_are_now_refused(repo):
    """A setting that rendering refuses is written, and is listed as an edit with its line in the new file."""
    result = migrate(repo, configuration({"pfsense-dns-services": {"enabled": True, "allowedHostRegex": "lan"}}))

    assert "pfgitops.yaml:7: plugins.pfsense-dns-services.allowedHostRegex: 'lan' needs a delimiter" in result.out


def test_the_selector_that_the_controller_read(repo):
    """`serviceLabelSelector`, which the controller applied to Ingresses, keeps its effect under the right name."""
    options = {"enabled": True, "serviceLabelSelector": "dns=yes", "ingressLabelSelector": "zone=lan"}

    result = repo.run("migrate", "-f", "-", stdin=yaml_writer.dump(configuration({"pfsense-dns-ingresses": options})))

    written = settings(repo)["plugins"]["pfsense-dns-ingresses"]
    assert written == {"enabled": "true", "ingressLabelSelector": "zone=lan,dns=yes"}
    assert "now honours ingressLabelSelector" in result.out


def test_no_misspelt_switch_is_passed_over(repo):
    """The main switch and an unclear `enabled` are told, a template is kept, and the advice can be followed."""
    metallb = {"enabled": True, "bgp-implementation": "openbgpd", "options": {"openbgp": {"template": {"descr": "x"}}}}
    plugins = {"metallb": metallb, "pfsense-dns-services": {"enabled": "ture"}}

    out = migrate(repo, {"config": {"controller-id": "demo", "enabled": False, "plugins": plugins}}).out

    for part in ("main switch is off", "pfsense-dns-services.enabled: 'ture'", "delete the new settings file"):
        assert part in " ".join(out.split())
    assert settings(repo)["plugins"]["metallb"]["options"] == metallb["options"]


def test_an_expired_list_of_config_maps_is_begun_again():
    """A store that was on a page of the expired list alone is forgotten, and later pages are read."""
    replies = [
        {"metadata": {"continue": "1"}, "items": [store(name="gone")]},
        ApiError("expired", 410),
        {"metadata": {"continue": "2"}, "items": [configuration(PROXY)]},
        {"metadata": {}, "items": [store()]},
    ]
    unlabelled = Mock(side_effect=replies)

    def get(path, query):
        is_unlabelled = path.endswith("/configmaps") and "labelSelector" not in query
        return unlabelled() if is_unlabelled else {"metadata": {}, "items": []}

    inputs = MigrationInputs()
    inputs.read_cluster(Mock(get=get), Problems())

    assert [*inputs.configurations, *inputs.stores] == [
        f"ConfigMap kube-system/{NAME}-{suffix}" for suffix in ("config", "store")
    ]
