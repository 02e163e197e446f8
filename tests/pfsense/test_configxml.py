"""config.xml, against results recorded from pfSense's own functions."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from renderer.errors import PfgitopsError, Problems, Where
from renderer.pfsense import configxml, tree
from renderer.pfsense.dialect import CURRENT, LEGACY, dialect_of
from renderer.pfsense.fields import Field
from tests.support import EMPTY_FIREWALL, ROOT

VECTORS = json.loads((ROOT / "tests/lab/data/xml-vectors.json").read_text(encoding="utf-8"))
both_dialects = pytest.mark.parametrize("dialect", [LEGACY, CURRENT], ids=["2.7.2", "master"])


def cases(group, dialect):
    return [case | (case.get("v2_7_2", {}) if dialect is LEGACY else {}) for case in VECTORS[group]]


def parsed(text, dialect):
    try:
        return configxml.parse(text.encode(), "config.xml", dialect).config
    except PfgitopsError:
        return None


@both_dialects
def test_parse_vectors(dialect):
    """Each text gives the recorded tree in the recorded order, or is refused as pfSense refuses it."""
    for case in cases("parse", dialect):
        assert json.dumps(parsed(case["xml"], dialect)) == json.dumps(case.get("value")), case["name"]


@both_dialects
def test_dump_vectors(dialect):
    """Each tree gives the recorded text."""
    for case in cases("dump", dialect):
        assert dialect.dump(case["value"]) == case["xml"], case["name"]


@both_dialects
def test_round_trip_vectors(dialect):
    """A round trip loses exactly what it loses on pfSense."""
    for case in cases("roundtrip", dialect):
        assert parsed(dialect.dump(case["value"]), dialect) == case["after"], case["name"]


@both_dialects
@given(tag=st.sampled_from(["name", "descr"]), typed=st.text("a \t&<>\"';#]é\xa0日", max_size=6) | st.text(max_size=6))
def test_accepted_text_survives_a_save(dialect, tag, typed):
    """Whatever a field accepts comes back from config.xml unchanged, unless the dialect says it cannot be stored."""
    text = Field().read(typed, Where(Problems())) or "x"
    expected = None if dialect.unstorable(tag, text) else {tag: text}
    assert parsed(dialect.dump({tag: text}), dialect) == expected


def test_a_leading_no_break_space_is_text():
    """Only ASCII space counts as empty, as in PHP."""
    assert parsed("<pfsense><a>\xa0&amp;</a></pfsense>", CURRENT) == {"a": "\xa0&"}


def test_the_version_chooses_the_dialect():
    """HTML entity names end with configuration version 24.5."""
    assert [dialect_of(each) is LEGACY for each in ("", "23.3", "24.4", "24.5", "25.0")] == [True] * 3 + [False] * 2


@pytest.mark.parametrize(
    "data", [EMPTY_FIREWALL.replace("\n", "\r\n").encode(), EMPTY_FIREWALL.encode("utf-8-sig")], ids=["crlf", "bom"]
)
def test_windows_saves_read_alike(data):
    """Line ends and a byte order mark change nothing."""
    assert configxml.parse(data, "config.xml").config == parsed(EMPTY_FIREWALL, LEGACY)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"---- BEGIN config.xml ----\nU2FsdGVk", "is an encrypted backup"),
        (b'<!DOCTYPE pfsense [<!ENTITY a "b">]><pfsense/>', "config.xml:1: has a DOCTYPE"),
        ("<pfsense><a>x</a></pfsense>".encode("utf-16"), "Save it as UTF-8"),
        (codecs.BOM_UTF16_BE + "<pfsense/>".encode("utf-16-be"), "Save it as UTF-8"),
        (b"<pfsense>\n<a/>\n<a/></pfsense>", "config.xml:3: <a> is repeated"),
        (b"<pfsense>\n<a>", "config.xml:2: is not well-formed"),
        (b"<unbound/>", "Use a full backup"),
        (b"<a>" * 102, "limit of 100 levels"),
    ],
)
def test_refusals(data, expected):
    """What pfSense could not restore is refused by name."""
    with pytest.raises(PfgitopsError, match=expected):
        configxml.parse(data, "config.xml")


@pytest.mark.parametrize("section", [{}, {"a": ""}, {"a": {"item": ""}}, {"a": []}])
def test_an_empty_section_is_an_empty_list(section):
    """However a list is missing, it has no rows and can be made."""
    assert (tree.rows(section, "a", "item"), tree.text(section, "a", "item")) == ([], "")
    tree.make_list(section, "a", "item").append({"name": "x"})
    assert list(tree.leaves(section)) == [("name", "x")]


@given(st.lists(st.integers(0, 3), max_size=6), st.lists(st.integers(0, 3), max_size=6))
def test_differing_runs_turn_one_list_into_the_other(before, after):
    """Replacing each run gives the second list."""
    patched = list(before)
    for old, new in reversed(tree.differing_runs(before, after)):
        patched[old.start : old.stop] = after[new.start : new.stop]
    assert patched == after
