"""The templates that compose entries, and what becomes of a template's output."""

import re

import pytest

from renderer.files import templates_folder
from renderer.fragments.environment import make_environment
from renderer.fragments.overrides import OLD_NAMES, Overrides
from tests.objects import backend, declared, frontend, ingress, lookup, node, service

PLUGINS = {
    "haproxy-declarative": {"enabled": True},
    "haproxy-ingress-proxy": {"enabled": True, "defaultFrontend": "www", "defaultBackend": "web"},
}
SETTINGS = {"templates": "templates", "plugins": PLUGINS}
NODE = node("a", "192.0.2.11")
EDGE = declared(backend("web", "192.0.2.7:80"), frontend("www"))
SHOP = ingress("apps/shop", "shop.example.com", labels={"team": "R&D"}, annotations={"x.pfsense.org/tier": "gold"})
DENY = "<item><action>http-request_deny</action></item>"


def balancer(name="api", port=6443, **options):
    return {"type": "load-balancer", "name": name, "listen": "192.0.2.1", "port": port, **options}


def override(repo, name, **blocks):
    """Write a template that extends the built-in one, with each block on a line of its own from the second on."""
    lines = (f"{{% block {block} %}}{text}{{% endblock %}}" for block, text in blocks.items())
    repo.write(f"templates/{name}.xml.j2", "\n".join([f'{{% extends "builtin/{name}.xml.j2" %}}', *lines]))


def values(repo, name, tag):
    return re.findall(rf"<{tag}>(?:<!\[CDATA\[)?(.*?)(?:\]\]>)?</{tag}>", repo.read(f"rendered/{name}.xml"))


def test_a_block_changes_a_default_and_an_explicit_value_still_wins(repo):
    """Only the load balancer with no idleTimeout gets the template's timeout."""
    override(repo, "entries/load-balancer-backend", server_timeout="5000", server_extra="<weight>3</weight>")
    repo.render(NODE, declared(balancer(), balancer("db", 5432, idleTimeout=3600)), settings=SETTINGS)

    assert values(repo, "haproxy/backends/api", "server_timeout") == ["5000"]
    assert values(repo, "haproxy/backends/api", "weight") == ["3"]
    assert values(repo, "haproxy/backends/db", "server_timeout") == ["3600000"]


def test_a_lookups_definition_wins_over_the_servers_template(repo):
    """The template's other fields stay."""
    override(repo, "entries/lookup-server", status="backup", extra="<maxconn>9</maxconn>")
    lookups = lookup("apps/one"), lookup("apps/two", definition={"status": "active"})
    services = service("apps/one"), service("apps/two", ports={80: 30081})
    repo.render(NODE, *services, declared(backend("web", *lookups)), settings=SETTINGS)

    assert values(repo, "haproxy/backends/web", "status") == ["backup", "active"]
    assert values(repo, "haproxy/backends/web", "maxconn") == ["9", "9"]


def test_a_template_can_supply_what_a_neighbour_needs(repo):
    """The neighbour is checked as composed, and an option wins over a block."""
    override(repo, "entries/frr-neighbor", descr="ours", sendcommunity="both", extra="<asnum>{{ vars.asn }}</asnum>")
    metallb = {"enabled": True, "options": {"frr": {"template": {"descr": "given"}}}}
    repo.render(NODE, settings=SETTINGS | {"plugins": {"metallb": metallb}, "vars": {"asn": 64512}})

    found = [values(repo, "frr/neighbors/192.0.2.11", tag) for tag in ("asnum", "sendcommunity", "descr")]
    assert found == [["64512"], ["both"], ["given (managed by pfgitops: demo)"]]


@pytest.mark.parametrize(
    ("name", "block", "text"),
    [
        ("entries/route-frontend", "descr", "TEXT"),
        ("haproxy/frontends", "fields", '{{ entry | elements(omit=["descr"]) }}<descr>TEXT</descr>'),
    ],
)
def test_templates_get_vars_and_objects_and_their_description_gets_the_mark(repo, name, block, text):
    """`line` is also an attribute of what the YAML reader gives, and `false` must not count as true."""
    ours = (
        "{% for o in objects %}{{ o.kind }} {{ o.namespace }} {{ o.name }} {{ o.labels.team | default }} "
        "{{ o.annotations.values() | join }}{% endfor %} {{ vars.line[0].x }}{% if vars.off %} on{% endif %}"
    )
    override(repo, name, **{block: text.replace("TEXT", ours)})
    repo.render(EDGE, SHOP, settings=SETTINGS | {"vars": {"line": [{"x": "<1>"}], "off": False}})

    assert values(repo, "haproxy/frontends/www-apps-shop-demo", "descr") == [
        "Ingress apps shop R&amp;D gold &lt;1&gt; (managed by pfgitops: demo)"
    ]


def test_text_that_looks_escaped_stays_as_it_was_typed(repo):
    """It passes through two templates and a parser."""
    host = {"type": "dns-host", "hostname": "a.example.com", "addresses": ["192.0.2.1"], "description": "&lt; ]]> <b>"}
    repo.render(declared(host))

    assert values(repo, "unbound/hosts/a.example.com", "descr") == [
        "&amp;lt; ]]&gt; &lt;b&gt; (managed by pfgitops: demo)"
    ]


@pytest.mark.parametrize("name", ["entries/load-balancer-backend", "haproxy/backends"])
def test_a_templates_white_space_does_not_reach_the_fragment(repo, name):
    """The fragment is laid out as if the field had been built in."""
    override(repo, name, extra="\n\n  <retries>\n 5 </retries><checkinter>900</checkinter>   ")
    repo.render(NODE, declared(balancer()), settings=SETTINGS)

    tags = ["<checkinter>900</checkinter>", "<server_timeout>3600000</server_timeout>", "<retries>5</retries>"]
    assert "".join(f"\t\t\t\t\t{tag}\n" for tag in tags) in repo.read("rendered/haproxy/backends/api.xml")


@pytest.mark.parametrize(
    ("name", "blocks"),
    [
        ("entries/route-frontend", {"actions": DENY + "{{ super() }}"}),
        (
            "haproxy/frontends",
            {"extra": f"{{% if entry.name == 'www' %}}<a_actionitems>{DENY}</a_actionitems>{{% endif %}}"},
        ),
        ("frontend", {"extra": f"{{% if entry.name == 'www' %}}<a_actionitems>{DENY}</a_actionitems>{{% endif %}}"}),
    ],
)
def test_explain_follows_the_rules_that_a_template_wrote(repo, name, blocks):
    """Without the template the request reaches its backend."""
    repo.render(EDGE, SHOP, settings={"plugins": PLUGINS})
    assert "http-request_deny" not in repo.run("explain", "http://shop.example.com/").out
    override(repo, name, **blocks)
    repo.render(EDGE, SHOP, settings=SETTINGS)

    assert "http-request_deny: HAProxy answers it itself" in repo.run("explain", "http://shop.example.com/").out


@pytest.mark.parametrize("flags", [(), ("--keep-going",)])
@pytest.mark.parametrize(
    ("name", "blocks", "message"),
    [
        (
            "entries/load-balancer-frontend",
            {"listeners": "{{ super() }}<item><extaddr>wan_ipv4</extaddr><extaddr_port>80</extaddr_port></item>"},
            "already listens on",
        ),
        (
            "frontend",
            {"fields": "{{ entry | elements(omit=['type']) }}<type>tcp</type>"},
            "pfSense drops 'host_regex' in a frontend of type tcp",
        ),
    ],
)
def test_a_conflict_that_a_template_causes_is_its_own_fault(repo, name, blocks, message, flags):
    """Leaving objects out for it would delete their entries."""
    override(repo, name, **blocks)
    err = repo.render(
        NODE, EDGE, SHOP, declared(balancer(), name="apps/lb"), settings=SETTINGS, code=1, flags=flags
    ).err

    assert err.startswith(f"error: templates/{name}.xml.j2:2: ")
    assert message in err
    assert not repo.files()


def test_names_that_a_template_makes_alike_are_a_conflict(repo):
    """One entry would otherwise silently replace the other."""
    repo.write("templates/entries/load-balancer-backend.xml.j2", "<name>same</name>")
    err = repo.render(NODE, declared(balancer(), balancer("db", 5432)), settings=SETTINGS, code=1).err

    assert err.startswith("error: templates/entries/load-balancer-backend.xml.j2:1: ")
    assert "backend 'same' is defined twice" in err


def test_a_conflict_of_the_objects_stays_theirs_and_a_template_can_settle_it(repo):
    """The checks see only what was written."""
    objects = NODE, declared(balancer(), balancer("db"))
    override(repo, "entries/load-balancer-frontend", descr="ours")
    assert repo.render(*objects, settings=SETTINGS, code=1).err.startswith("error: manifests/objects.yaml:")

    own_port = "<item><extaddr>wan_ipv4</extaddr><extaddr_port>{{ name | length }}</extaddr_port></item>"
    override(repo, "entries/load-balancer-frontend", listeners=own_port)
    assert repo.render(*objects, settings=SETTINGS).err == ""


def test_the_policy_judges_what_objects_ask_for_and_not_what_templates_add(repo):
    """Raw text from a template passes, and the same from a tenant does not."""
    override(repo, "entries/lookup-server", extra="<advanced>send-proxy</advanced>")
    settings = {"templates": "templates", "policy": {"apps": {"resources": "backend", "backends": "web"}}}
    objects = NODE, service("apps/one")
    repo.render(*objects, declared(backend("web", lookup("apps/one"))), settings=settings)
    assert values(repo, "haproxy/backends/web", "advanced") == ["send-proxy"]

    asking = declared(backend("web", lookup("apps/one", definition={"advanced": "send-proxy"})))
    assert "rawText" in repo.render(*objects, asking, settings=settings, code=1).err


@pytest.mark.parametrize(
    ("block", "text", "message"),
    [
        ("balance", "fastest", "'fastest' is not known"),
        ("balance", "{{ vars.nothing }}", "has no attribute 'nothing'"),
        ("balance", "{% if %}", "is not valid Jinja"),
        ("server_status", "up", "'up' is not known"),
        ("health_check", "<check_type>HTTP</check_type>", "no httpcheck_method"),
        ("extra", "<retries>5</retry>", "is not well-formed XML"),
        ("extra", "<balance>source</balance>", "balance: a list is not known"),
        ("extra", "<stats_password>hunter2</stats_password>", "a password must not be written here"),
        ("extra", "retries 5", "text outside any element"),
    ],
)
def test_a_fault_is_reported_once_at_its_line(repo, block, text, message):
    """Whether it lies in the template or in what that writes, and however many entries it touches."""
    override(repo, "entries/load-balancer-backend", server_timeout="5000", **{block: text})
    objects = NODE, declared(balancer(), balancer("db", 5432))
    (error,) = repo.render(*objects, settings=SETTINGS, code=1, flags=["--keep-going"]).err.splitlines()

    assert error.startswith("error: templates/entries/load-balancer-backend.xml.j2:3: ")
    assert message in error
    assert "hunter2" not in error


def test_a_template_under_both_of_its_names_is_refused(repo):
    """One of the two would be ignored."""
    override(repo, "backend", extra="")
    override(repo, "haproxy/backends", extra="")

    assert "is the old name of haproxy/backends.xml.j2" in repo.render(EDGE, settings=SETTINGS, code=1).err


def test_the_blocks_of_rules_and_forwards_reach_their_fragments(repo):
    """A template's text follows the name, and what a resource says wins."""
    repo.copy("golden/rules-and-forwards")
    repo.write("pfgitops.yaml", repo.read("pfgitops.yaml") + "templates: templates\n")
    override(repo, "entries/firewall-rule", log="yes", descr="ours")
    override(repo, "entries/port-forward", natreflection="purenat", descr="ours")
    for name in ("filter/rules", "filter/forwards"):
        override(repo, name, extra="<nosync>yes</nosync>")
    repo.run("render", "-f", "cluster.yaml")

    files = repo.files()
    assert all(text in files["filter/rules/bgp.xml"] for text in ("<log>", "[git:bgp] ours", "<nosync>", "after="))
    assert all(text in files["filter/forwards/game.xml"] for text in ("purenat", "[git:game] ours", "<nosync>"))
    assert "ours" not in files["filter/rules/guests.xml"]


def test_the_blocks_of_the_exceptions_frontend_reach_its_fragment(repo):
    """It is written only where many paths with no host each leave out many hosts."""
    elsewhere = {"haproxy-ingress-proxy.pfsense.org/backend": "other"}
    paths = [ingress(f"apps/p{number}", f"/p{number}", annotations=elsewhere) for number in range(20)]
    hosts = [ingress(f"apps/h{number}", f"h{number}.example.com") for number in range(60)]
    other = declared(backend("other", "192.0.2.8:80"), name="apps/other")
    override(repo, "entries/exceptions-frontend", descr="ours", extra="<ours>added</ours>")
    repo.render(EDGE, other, *paths, *hosts, settings=SETTINGS)

    found = [values(repo, "haproxy/frontends/www-exceptions-demo", tag) for tag in ("descr", "ours")]
    assert found == [["ours (managed by pfgitops: demo)"], ["added"]]


def test_each_old_name_leads_to_a_built_in_template():
    """Users' templates extend them."""
    environment = make_environment(Overrides())
    for old, new in OLD_NAMES.items():
        assert environment.get_template(f"builtin/{old}").filename == str(templates_folder() / new)


EMPTY_BLOCKS = [
    (path.relative_to(templates_folder()).as_posix().removesuffix(".xml.j2"), block)
    for path in sorted(templates_folder().glob("*/*.xml.j2"))
    for block in re.findall(r"\{% block (\w+)(?: scoped)? %\}\{% endblock %\}", path.read_text())
    if not re.search("rule|forward|exceptions", path.name)  # these have tests of their own
]


@pytest.mark.parametrize(("name", "block"), EMPTY_BLOCKS)
def test_each_empty_block_reaches_the_fragment(repo, name, block):
    """No golden file shows these blocks, since they write nothing of their own."""
    repo.copy("golden/bgp-peering" if re.search("group|prefix-list", name) else "golden/template-defaults")
    settings = repo.read("pfgitops.yaml") + "templates: templates\n"
    repo.write(
        "pfgitops.yaml",
        settings.replace("implementation: frr", "implementation: openbgp") if "openbgpd" in name else settings,
    )
    override(repo, name, **{block: "<ours>added</ours>" if block.endswith("extra") else "added"})
    repo.run("render", "-f", "cluster.yaml")

    assert any("added" in text for text in repo.files().values())
