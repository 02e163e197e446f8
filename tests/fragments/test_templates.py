"""The user's own templates."""

import pytest

from renderer.pfsense import tree
from renderer.services.haproxy.kinds import BACKEND
from tests.objects import backend, declared, frontend

OBJECTS = declared(backend("web", "192.0.2.7:80"), backend("api", "192.0.2.8:80"), frontend("www", "web"))
SETTINGS = {"templates": "templates"}


def extending(*lines, parent="builtin/backend.xml.j2", block="extra"):
    return "\n".join([f'{{% extends "{parent}" %}}', f"{{% block {block} %}}", *lines, "{% endblock %}", ""])


@pytest.mark.parametrize("parent", ["builtin/backend.xml.j2", "backend.xml.j2"])
def test_a_block_is_extended_and_its_output_reaches_the_firewall(repo, firewall, parent):
    """A template may name the built-in one by its own name."""
    raw = '{{ {"advanced_backend": ("# " ~ entry.name ~ " of " ~ owner) | base64} | elements(5) }}'
    repo.write("templates/backend.xml.j2", extending("<retries>5</retries>", raw, parent=parent))
    repo.publish(OBJECTS, settings=SETTINGS)
    repo.apply()

    assert [row["retries"] for row in tree.rows(firewall.config(), *BACKEND.path)] == ["5", "5"]
    assert "# web of demo" in firewall.haproxy_cfg


def test_the_server_block_and_the_shared_base_can_be_replaced(repo):
    """The others stay as they are built in."""
    repo.write(
        "templates/backend.xml.j2", extending("{{ super() }}<maxconn>{{ server.port }}</maxconn>", block="server")
    )
    repo.write(
        "templates/fragment.xml.j2", '<pfsense sources="x"><!-- ours -->{% block section %}{% endblock %}</pfsense>'
    )
    repo.render(OBJECTS, settings=SETTINGS)

    assert "<maxconn>80</maxconn>" in repo.read("rendered/haproxy/backends/web.xml")
    assert "<!-- ours -->" in repo.read("rendered/haproxy/frontends/www.xml")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{% if %}", "is not valid Jinja"),
        ("{{ nothing }}", "'nothing' is undefined"),
        ("{{ entry.__class__.__mro__ }}", "is unsafe"),
        ("{{ entry.clear() }}", "is unsafe"),
        ("{{ [1, 2] | random }}", "No filter named 'random'"),
        ('{% include "../pfgitops.yaml" %}', "there is no template '../pfgitops.yaml'"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("<balance>fastest</balance>", "'fastest' is not known"),
        ("<stats_password>hunter2</stats_password>", "a password must not be written here"),
        ("<retries>5</retry>", "is not well-formed XML: mismatched tag. Correct the template."),
        ("<name>again</name>", "name: expected"),
    ],
)
def test_a_fault_is_reported_once_at_its_line_and_nothing_is_written(repo, line, message):
    """Whether it lies in the template or in what that writes."""
    repo.write("templates/backend.xml.j2", extending("{# ours #}", line))
    (error,) = repo.render(OBJECTS, settings=SETTINGS, code=1).err.splitlines()

    assert error.startswith("error: templates/backend.xml.j2:4: ")
    assert message in error
    assert "hunter2" not in error
    assert not repo.files()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<pfsense sources="x"><system><hostname>x</hostname></system></pfsense>', "must hold one backend"),
        (extending("<name>other</name>", block="fields"), "must keep the entry's name"),
    ],
)
def test_a_template_cannot_write_anything_but_its_own_entry(repo, text, message):
    """Its output is validated like any fragment."""
    repo.write("templates/backend.xml.j2", text)

    assert message in repo.render(OBJECTS, settings=SETTINGS, code=1).err


def test_a_missing_folder_a_link_and_a_misnamed_template_are_reported(repo):
    """A link could bring any file of the machine into a fragment."""
    assert "the folder of templates does not exist" in repo.render(OBJECTS, settings=SETTINGS, code=1).err
    repo.write("templates/backends.xml.j2", "x")
    assert "Did you mean 'backend.xml.j2'?" in repo.render(OBJECTS, settings=SETTINGS).err
    (repo.path / "templates" / "backend.xml.j2").symlink_to(repo.path / "pfgitops.yaml")
    assert "is a link" in repo.render(OBJECTS, settings=SETTINGS, code=1).err
