"""`pfgitops import`, and the adoption of what it writes."""

import base64
import re

import pytest

from renderer import yaml_reader
from renderer.importer import rehearsal
from renderer.pfsense import tree
from renderer.pfsense.dialect import PORTABLE
from renderer.services.dns.kinds import HOSTS
from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from tests.objects import backend, declared
from tests.support import EMPTY_FIREWALL, FIXTURES, ROOT, ConfigFile

REAL_CONFIGS = sorted((ROOT.parent / "shared" / "pfsense" / "configs").glob("*.xml"))
PASSWORD = "marker-7f3a"
SECRETS = {"PFGITOPS_SECRET_WEB_STATS_PASSWORD": PASSWORD}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def items(*rows):
    return {"item": list(rows)}


def host(name, ip, descr="", **more):
    first, _, domain = name.partition(".")
    return {"host": first, "domain": domain, "ip": ip, "descr": descr, "aliases": ""} | more


def pool(name, server=None, **more):
    usual = {"status": "active", "name": "one", "address": "192.0.2.11", "port": "8080", "id": "101", "_index": ""}
    return {"name": name, "check_type": "none", "balance": "", "ha_servers": items(usual | (server or {}))} | more


def listener(name, bind=None, **more):
    binds = items({"extaddr": "wan_ipv4", "extaddr_port": "80"} | (bind or {}))
    return {"name": name, "status": "active", "type": "http", "a_extaddr": binds} | more


def xml(tag, rows):
    return "\n".join(line for row in rows for line in PORTABLE.element(tag, row, 1))


def config_xml(backends=(), frontends=(), unbound=(), dnsmasq=(), certificates=()):
    text = re.sub("<virtualip>.*</virtualip>", "", EMPTY_FIREWALL, flags=re.DOTALL)
    text = text.replace("<ha_pools>", "<ha_pools>" + xml("item", backends))
    text = text.replace("<ha_backends>", "<ha_backends>" + xml("item", frontends))
    rest = f"<dnsmasq><enable></enable>{xml('hosts', dnsmasq)}</dnsmasq>{xml('cert', certificates)}"
    return text.replace("</unbound>", f"{xml('hosts', unbound)}</unbound>{rest}")


HAND_MADE = config_xml(
    backends=[
        pool(
            "web",
            stats_enabled="yes",
            stats_password=PASSWORD,
            advanced_backend=encoded("retries 2\r\noption redispatch"),
            id="100",
        ),
        pool("Old_App", {"ssl": "yes", "status": "backup"}, httpcheck_method="OPTIONS"),
    ],
    frontends=[
        listener("public", backend_serverpool="web", descr="Tom & Jerry", httpclose="http-keep-alive"),
        {
            "name": "app",
            "status": "active",
            "secondary": "yes",
            "primary_frontend": "public",
            "ha_acls": items({"name": "app", "expression": "custom", "value": "path -m beg /app"}),
            "a_actionitems": items({"action": "use_backend", "acl": "app", "use_backendbackend": "Old_App"}),
        },
    ],
    unbound=[
        host("NAS.example.com", "192.0.2.5", "Büro", aliases=items({"host": "files", "domain": "example.com"})),
        host("both.example.com", "192.0.2.6,2001:db8::6"),
        host("split.example.com", "192.0.2.7"),
    ],
    dnsmasq=[
        host("both.example.com", "2001:db8::6"),
        host("both.example.com", "192.0.2.6"),
        host("split.example.com", "192.0.2.8"),
    ],
)


@pytest.fixture
def run_import(repo, tmp_path):
    """Import from a file with this text."""

    def run(text, *flags, code=0):
        repo.target = ConfigFile(tmp_path / "config.xml", text)
        return repo.run("import", "-o", "manifests", *flags, code=code)

    return run


def resources(repo, name):
    config_map = yaml_reader.parse(repo.read(f"manifests/{name}.yaml"), name)[0]
    return yaml_reader.parse(config_map["data"]["data"], name)[0]["resources"]


def entries_of(config):
    """Each entry's essence, and its row but for the description, which gains the owner's mark."""
    kinds = (BACKEND, FRONTEND, *HOSTS.values())
    return [
        (kind.fields.normalize(row), row | {"descr": ""}) for kind in kinds for row in tree.rows(config, *kind.path)
    ]


def adopt(repo, env=None):
    """Render and adopt what was imported, checking that the entries stay as they were."""
    before = entries_of(repo.target.config())
    repo.write("pfgitops.yaml", {"controller-id": "demo", "sources": ["manifests"]})
    repo.run("render")
    repo.commit()
    plan = repo.run("plan", "--adopt", env=env).out
    assert set(re.findall(r"^(\S) \w+/", plan, re.MULTILINE)) == {"="}
    result = repo.apply("--adopt", env=env)
    assert entries_of(repo.target.config()) == before
    return result


def test_adoption_changes_only_ownership(repo, make_target):
    """On each target everything is imported, adopted with no restart, and not imported again."""
    target = make_target(HAND_MADE)
    if not isinstance(target, ConfigFile):
        target.boot()  # an apply would start the daemons that are down
    assert "10 entries in manifests, 0 left out: 7 files written." in repo.run("import", "-o", "manifests").out
    assert adopt(repo, SECRETS).cost in (None, (2, 1, {}))
    assert repo.run("import", "-o", "again").out.startswith("Nothing to import")
    assert not (repo.path / "again").exists()


def test_a_gui_save_leaves_no_trace(repo, make_firewall):
    """One read of a named firewall gives the same files after every form was saved, and they still adopt."""
    firewall = repo.target = make_firewall(HAND_MADE)
    firewall.add_certificate("abc123", "unused", "example.com")
    firewall.boot()
    repo.run("import", "-o", "before")
    firewall.gui_resave()
    firewall.reset_counts()
    named = {name.replace("PFSENSE_", "PFSENSE_EDGE_"): value for name, value in firewall.env.items()}
    repo.run("import", "-o", "manifests", "--firewall", "edge", env=named | {"PFSENSE_URL": None})
    assert (firewall.calls, firewall.writes) == (1, 0)
    assert repo.files("manifests") == repo.files("before")
    assert adopt(repo, SECRETS).cost == (2, 1, {})


def test_a_backend_is_tidy(repo, run_import):
    """Empty fields and ids are gone, base64 is a block, and servers are static."""
    run_import(HAND_MADE, "--namespace", "edge")
    assert repo.read("manifests/backend-web.yaml") == (
        """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: backend-web
  namespace: edge
  labels:
    pfsense.org/type: declarative
data:
  data: |
    resources:
    - type: backend
      definition:
        name: web
        check_type: none
        stats_enabled: true
        stats_password:
          secret: WEB_STATS_PASSWORD
        advanced_backend: |
          retries 2
          option redispatch
      ha_servers:
      - type: node-static
        definition:
          name: one
          address: 192.0.2.11
          port: 8080
"""
    )


def test_hosts_are_joined_where_they_agree(repo, run_import):
    """Families and services share a resource unless they differ, and aliases are not declared."""
    result = run_import(HAND_MADE)
    (both,) = resources(repo, "host-both-example-com")
    assert (both["addresses"], list(both["dnsBackends"])) == (["192.0.2.6", "2001:db8::6"], ["unbound", "dnsmasq"])
    assert [each["addresses"] for each in resources(repo, "host-split-example-com")] == [["192.0.2.7"], ["192.0.2.8"]]
    assert resources(repo, "host-nas-example-com")[0]["description"] == "Büro"
    assert "unbound/hosts/nas.example.com: only the aliases, which stay hand-made" in result.err


def test_secrets_are_named_and_never_shown(repo, run_import):
    """The user learns which variable to set and which raw text to read, but no value."""
    result = run_import(HAND_MADE, "--verbose")
    assert "  PFGITOPS_SECRET_WEB_STATS_PASSWORD  (haproxy/backends/web)" in result.out
    assert "raw text (advanced_backend) may hold passwords. Read backend-web.yaml" in result.err
    assert "raw text (a custom ACL) may hold passwords. Read frontend-app.yaml" in result.err
    assert PASSWORD not in "".join([result.out, result.err, *repo.files("manifests").values()])


@pytest.mark.parametrize("field", ["advanced_bind", "dcertadv", "ssl_crtlist_advanced"])
def test_what_the_review_calls_raw_text_is_pointed_out(run_import, field):
    """The warning names the field and the file, and a frontend without one gets none."""
    frontends = [listener("www", **{field: "ciphers X"}), listener("plain", {"extaddr_port": "81"})]
    warnings = [line for line in run_import(config_xml(frontends=frontends)).err.splitlines() if "raw text" in line]
    assert warnings == [
        (
            f"warning: haproxy/frontends/www: raw text ({field}) may hold passwords. "
            "Read frontend-www.yaml before you commit it."
        )
    ]


def test_similar_names_stay_apart(repo, run_import):
    """Names that Kubernetes or a shell would confuse get valid objects and variables of their own."""
    names = ["a-b", "a_b", "A.B", "_", "x" * 80, "x" * 81]
    result = run_import(
        config_xml([pool(name, stats_enabled="yes", stats_password=f"word{i}") for i, name in enumerate(names)])
    )
    files, variables = repo.files("manifests"), re.findall(r"PFGITOPS_SECRET_\w+", result.out)
    assert len(files) == len(set(variables)) == len(names)
    assert all(re.fullmatch(r"[a-z][a-z0-9-]{0,61}[a-z0-9]\.yaml", name) for name in files)
    adopt(repo, {variable: f"word{i}" for i, variable in enumerate(variables)})


@pytest.mark.parametrize(
    ("descriptions", "expected"),
    [(("site", "other"), {"certificate": "site"}), (("site", "site"), "c0"), (("", "b"), "c0"), (("a ", "b"), "c0")],
)
def test_a_certificate_is_named_if_that_is_unambiguous(repo, run_import, descriptions, expected):
    """The refid stays where no description leads back to it."""
    certificates = [{"refid": f"c{i}", "descr": each} for i, each in enumerate(descriptions)]
    tls = listener("tls", {"extaddr_ssl": "yes"}, ssloffloadcert="c0")
    run_import(config_xml(frontends=[tls], certificates=certificates))
    assert resources(repo, "frontend-tls")[0]["definition"]["ssloffloadcert"] == expected
    adopt(repo)


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ({"unbound": [host(".localhost", "192.0.2.5")]}, "needs a domain"),
        ({"unbound": [host("*.example.com", "192.0.2.5")]}, "cannot be a wildcard"),
        ({"unbound": [host("a.example.com", "nowhere")]}, "'nowhere' is not an IP address"),
        ({"unbound": [host("a.example.com", "192.0.2.5"), host("A.example.com", "::1")]}, "has 2 entries of this name"),
        ({"dnsmasq": [host("a.example.com", "192.0.2.5", "a"), host("a.example.com", "::1", "b")]}, "change descr"),
        ({"frontends": [listener("bad", type="udp")]}, "left out: type: 'udp' is not known"),
        ({"backends": [pool("bad", {"port": "99999"})]}, "ha_servers[0].port: '99999' is not valid"),
        ({"backends": [pool("bad", {"address": "::1", "port": ""})]}, "left out: server 'one' has no port"),
        ({"backends": [pool("bad ")]}, "under another name"),
        ({"backends": [pool("bad", advanced_backend="/////w==")]}, "would change advanced_backend"),
        ({"backends": [pool("bad", advanced_backend=encoded(encoded("retries 2")))]}, "would change advanced_backend"),
        (
            {"backends": [pool("bad", stats_enabled="yes", stats_password=f"{PASSWORD}'")]},
            "BAD_STATS_PASSWORD cannot be used",
        ),
        (
            {"backends": [pool("bad", stats_enabled="yes", stats_password=f"{PASSWORD} ")]},
            "would change stats_password",
        ),
        ({"backends": [pool("bad", stats_passwd=PASSWORD)]}, "may hold a password"),
        ({"backends": [pool("bad", advanced_backend=encoded("#" * rehearsal.MAX_BYTES))]}, "the limit is 500,000"),
    ],
)
def test_what_cannot_make_the_round_trip_is_left_out(repo, run_import, entries, reason):
    """The warning gives the reason and no secret, and the rest is imported."""
    result = run_import(config_xml(**entries | {"backends": [pool("good"), *entries.get("backends", [])]}))
    assert reason in result.err
    assert PASSWORD not in result.out + result.err
    assert list(repo.files("manifests")) == ["backend-good.yaml"]
    adopt(repo)


def test_owned_entries_are_not_imported(repo, run_import):
    """What an owner holds is passed over, and so is the other half of a name that it holds."""
    run_import(config_xml())
    name = {"type": "dns-host", "hostname": "a.example.com", "addresses": ["192.0.2.5"]}
    repo.publish(declared(backend("web", "192.0.2.11:80"), name | {"dnsBackends": {"dnsmasq": {"enabled": True}}}))
    repo.apply()
    other_half = xml("hosts", [host("a.example.com", "2001:db8::5")])
    result = run_import(repo.target.config_path.read_text().replace("</dnsmasq>", f"{other_half}</dnsmasq>"))
    assert "its other address family has an owner" in result.err
    assert result.out == "0 entries in manifests, 2 left out: 0 files written.\n"


def test_nothing_is_overwritten(repo, run_import):
    """A second run is harmless, and an edited file stops every write."""
    run_import(HAND_MADE)
    assert "0 files written" in run_import(HAND_MADE).out
    repo.write("manifests/backend-web.yaml", "# mine\n")
    (repo.path / "manifests" / "frontend-app.yaml").unlink()
    before = repo.files("manifests")
    assert "backend-web.yaml: already exists" in run_import(HAND_MADE, code=1).err
    assert repo.files("manifests") == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--namespace", "Edge"), "'Edge' is not valid"),
        (("-o", "-"), "is not a folder"),
        (("--firewall", "a", "--firewall", "b"), "Give --firewall once"),
    ],
)
def test_bad_usage_is_explained(run_import, flags, message):
    """A flag that cannot work exits with 2 and says why."""
    assert message in run_import(HAND_MADE, *flags, code=2).err


@pytest.mark.parametrize("path", REAL_CONFIGS, ids=lambda path: path.stem)
def test_real_configs_make_the_round_trip(repo, run_import, path):
    """Entries written by real firewalls adopt unchanged, but for those whose certificates were cut from the file."""
    result = run_import(path.read_text())
    assert all("with the refid" in line for line in result.err.splitlines() if "left out" in line)
    adopt(repo)


def test_a_frontend_with_no_type_and_a_backend_with_a_lost_authority_are_imported(repo, tmp_path):
    """The missing type is the one change that adoption makes, and the import says so."""
    text = config_xml([pool("web", {"ssl-server-ca": "gone"})], [listener("www", type="")])
    repo.target = ConfigFile(tmp_path / "config.xml", text)
    result = repo.run("import", "-o", "manifests")
    assert "2 entries in manifests, 0 left out" in result.out
    assert "haproxy/frontends/www: has no type, so adopting it writes `type: http`" in result.err
    assert "has no type" not in repo.run("render", "-f", "manifests").err
    repo.commit()
    assert "1 to change" in repo.apply("--adopt").out
    assert tree.rows(repo.target.config(), *FRONTEND.path)[0]["type"] == "http"


@pytest.mark.parametrize(
    "path",
    [*REAL_CONFIGS, *sorted(FIXTURES.glob("controller/*/before.xml"))],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_new_repository_adopts_a_firewall(repo, tmp_path, path):
    """The starter's policy and example are not in the way, and no entry is added or removed."""
    repo.target = ConfigFile(tmp_path / "config.xml", path.read_text())
    repo.run("init")
    imported = repo.run("import", "-o", "manifests/imported").out
    assert "PFGITOPS_SECRET" not in imported
    repo.run("render")
    if "+ manifests" in imported:
        assert not re.findall(r"^[-+] \w+/", repo.run("plan", "--adopt").out, re.MULTILINE)


def test_an_unused_password_is_adopted_without_its_secret(repo, run_import):
    """It stays on the firewall, and an example that was edited stays in git."""
    repo.run("init")
    repo.write("manifests/edge.yaml", declared())
    assert "PFGITOPS_SECRET" not in run_import(config_xml([pool("web", stats_password=PASSWORD)])).out
    assert "namespace: infrastructure" in repo.read("manifests/backend-web.yaml")
    assert "edge.yaml" in repo.files("manifests")
    assert "does not trust the namespace 'apps'" in repo.run("import", "-o", "other", "-n", "apps").err
    adopt(repo)
    assert PASSWORD in repo.target.config_path.read_text()
