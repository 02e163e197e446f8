"""Our tables of HAProxy fields, against the description taken from the package's source."""

import base64
import json

import jsonschema
import pytest

from renderer.errors import Problems, Where
from renderer.pfsense import fields, records
from renderer.plugins.sources.declarative import DATA
from renderer.project.settings_shape import SETTINGS
from renderer.services.haproxy import checks as haproxy_traps
from renderer.services.haproxy import fields as haproxy
from tests.objects import backend, declared, frontend, lookup, static
from tests.support import ROOT

SOURCE = json.loads((ROOT / "tests/lab/data/haproxy-fields.json").read_text())


def walk(described, definition, path):
    for name, facts in described.items():
        shape = definition.fields.get(definition.renamed.get(name, name))
        yield f"{path}.{name}", facts, shape
        if facts["kind"] == "list" and shape:
            yield from walk(facts["item_fields"], shape.row, f"{path}.{name}")


FIELDS = [
    *walk(SOURCE["frontend"], haproxy.FRONTEND_FIELDS, "frontend"),
    *walk(SOURCE["backend"], haproxy.BACKEND_FIELDS, "backend"),
]


def of_kind(*kinds):
    found = [field for field in FIELDS if field[1]["kind"] in kinds and not field[1].get("ignore_in_compare")]
    assert found
    return found


def read(shape, value):
    problems = Problems()
    return shape.read(value, Where(problems, field="field")), "\n".join(f"{p.severity}: {p}" for p in problems)


def test_every_field_is_known_and_of_its_kind():
    """Each described field is declared as its kind, secrets as secrets, and what the GUI adds as ignored."""
    kinds = {
        "flag": fields.Flag,
        "enum": fields.Select,
        "int": fields.Number,
        "base64": fields.Base64,
        "list": records.Rows,
    }
    for path, facts, shape in FIELDS:
        expected = fields.Ignored if facts.get("ignore_in_compare") else kinds.get(facts["kind"], fields.Field)
        assert isinstance(shape, expected), path
        assert isinstance(shape, fields.Secret) == facts.get("secret", False), path
        assert isinstance(shape, fields.Base64) == (facts["kind"] == "base64"), path


def test_no_field_is_invented():
    """Frontends, backends and servers have no field that the package lacks."""
    for name, definition in (
        ("frontend", haproxy.FRONTEND_FIELDS),
        ("backend", haproxy.BACKEND_FIELDS),
        ("server", haproxy.SERVER_FIELDS),
    ):
        assert set(definition.fields) <= set(SOURCE[name])


def test_drop_downs_agree():
    """Each drop-down takes the package's values, and the old spelling `disable`."""
    for path, facts, shape in of_kind("enum"):
        assert set(shape.values) - {"disable"} == set(facts["values"]) - {""}, path


def test_flags_are_spelt_as_each_needs():
    """On gives the package's word, off gives nothing, and a stored `no` means what pfSense takes it for."""
    for path, facts, shape in of_kind("flag"):
        assert {read(shape, on) for on in ("yes", "True", "ON", "1", True)} == {(facts["values"][0], "")}, path
        assert {read(shape, off) for off in ("no", "False", "OFF", "0", False)} == {(None, "")}, path
        assert bool(shape.normalize("no")) == (facts["test"] == "non_empty"), path


def test_actions_and_acl_modes_agree():
    """Each action has the package's parameters, and each ACL its frontend types."""
    ours = {action: [action + parameter for parameter in parameters] for action, parameters in haproxy.ACTIONS.items()}
    assert ours == {action: facts["fields"] for action, facts in SOURCE["actions"].items()}
    assert {name: tuple(facts["modes"]) for name, facts in SOURCE["acl_expressions"].items()} == haproxy.ACL_TYPES
    for action, facts in SOURCE["actions"].items():
        record = {"a_actionitems": {"item": [{"action": action}]}}
        assert [
            mode for mode in haproxy.FRONTEND_TYPES if not list(haproxy_traps.rules_invalid_for_type(record, mode))
        ] == facts["modes"]


@pytest.mark.parametrize("line_break", ["\n", "\r", "\x0b", "\x85", "\u2028", "\x00"])
def test_no_field_but_raw_text_can_add_a_line(line_break):
    """Every field that is not base64 refuses a line break."""
    for path, _, shape in of_kind("text", "int", "enum", "flag"):
        value, message = read(shape, f"1{line_break}bind")
        assert (value, message[:6]) == (None, "error:"), path


def test_every_field_refuses_a_value_of_the_wrong_shape():
    """A nested value where none fits is an error, not an element or a traceback."""
    for path, _, shape in of_kind("text", "int", "enum", "flag", "base64", "list"):
        for value in ([["x"]], {"item": [["x"]]}):
            assert read(shape, value)[1].startswith("error:"), path


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("send-proxy", "send-proxy"), ("c2VuZC1wcm94eQ==", "send-proxy"), ("none", "none"), ("# é\nx\n", "# é\nx\n")],
)
def test_base64_takes_plain_or_encoded_text(typed, stored):
    """Text is encoded once, and a word that only looks like base64 is still encoded."""
    assert read(fields.Base64(), typed) == (base64.b64encode(stored.encode()).decode(), "")


@pytest.mark.parametrize(
    ("shape", "value", "expected"),
    [
        (fields.Base64(), "a\x1b", "error: field: holds a control"),
        (fields.Base64(one_line=True), "a\nb", "warning: field: is added to every server line"),
        (fields.Field(), "a\t&", "error: field: 'a\\t&' holds a tab"),
        (fields.Word(), "a b", "error: field: 'a b' is not valid"),
        (fields.Number(), "30s", "warning: field: '30s' may be ignored"),
        (fields.Flag(), "maybe", "error: field: 'maybe' is neither on nor off"),
        (fields.Select(["roundrobin"]), "round-robin", "Did you mean 'roundrobin'?"),
        (fields.Secret(), {"secret": "a-b"}, "error: field: 'a-b' is not valid"),
        (fields.Certificate(), {"certificate": None}, "error: field: names no certificate"),
        (fields.Certificate(), "../x", "a refid, or {certificate: DESCRIPTION}"),
        (haproxy.Arguments(), "a #b", "warning: field: HAProxy ignores the rest"),
        (haproxy.Arguments(), "it's", "has an unclosed '"),
        (haproxy.Arguments(), "a " * 61, "has over 60 words"),
        (haproxy.BACKEND_FIELDS, {"name": "../x"}, "error: field.name: '../x' is not valid"),
        (haproxy.BACKEND_FIELDS, {"balance": "uri"}, "error: field: 'name' is missing"),
        (haproxy.BACKEND_FIELDS, {"name": "a", "x><y": "1"}, "unknown field that config.xml cannot hold"),
        (haproxy.BACKEND_FIELDS, {"name": "a", "item": "1"}, "unknown field that config.xml cannot hold"),
        (
            haproxy.BACKEND_FIELDS,
            {"name": "a", "stats_pasword": "x"},
            "may hold a password. Did you mean 'stats_password'?",
        ),
        (haproxy.SERVER_FIELDS, {"port": "65536"}, "error: field.port: '65536' is not valid"),
        (haproxy.SERVER_FIELDS, {"port": "http"}, "error: field.port: 'http' is not valid"),
    ],
)
def test_bad_values_are_named(shape, value, expected):
    """A bad value is reported with its field."""
    assert expected in read(shape, value)[1]


@pytest.mark.parametrize("text", ["a\\#b", '"a # \'b"', "'a\\' b", "it\\'s"])
def test_quoted_and_escaped_arguments_pass(text):
    """What HAProxy reads as quoted or escaped draws no message."""
    assert read(haproxy.Arguments(), text) == (text, "")


def test_markup_stays_text_all_the_way_to_the_firewall(repo, make_target):
    """XML, Jinja and PHP syntax in a value arrives as that text."""
    text = "]]></descr><x>{{ 7*7 }} &amp; <?php $a ?> --> \\"
    target = make_target()
    repo.publish(declared(backend("web", stats_desc=text), frontend("web", "web", descr=text)))
    repo.apply()
    package = target.config()["installedpackages"]["haproxy"]
    assert package["ha_pools"]["item"][0]["stats_desc"] == text
    assert package["ha_backends"]["item"][0]["descr"] == f"{text} (managed by pfgitops: demo)"


def test_what_the_gui_adds_is_not_part_of_the_normalized_record():
    """Ids, defaults, unused drop-downs and CRLF in raw text do not make two backends differ."""
    saved = {"name": "a", "id": "100", "check_type": "Basic", "httpcheck_method": "GET", "retries": ""}
    saved |= {"advanced_backend": "YQ0KYg==", "ha_servers": {"item": [{"name": "s", "status": "active", "_index": ""}]}}
    assert haproxy.BACKEND_FIELDS.normalize(saved) == {
        "name": "a",
        "advanced_backend": "a\nb",
        "ha_servers": [{"name": "s"}],
    }


def test_the_schemas_accept_what_rendering_accepts():
    """The JSON Schemas take valid input and refuse a bad choice."""
    resources = jsonschema.Draft202012Validator(DATA.schema())
    assert resources.is_valid({"resources": [frontend("a"), backend("b", static("s", "::1", 80), lookup("apps/web"))]})
    assert not resources.is_valid({"resources": [backend("b", balance="fastest")]})
    settings = jsonschema.Draft202012Validator(SETTINGS.schema())
    assert settings.is_valid({"controller-id": "a", "plugins": {"haproxy-declarative": {"enabled": True}}})
    assert not settings.is_valid({"externalFrontends": {"a": {"type": "udp"}}})
