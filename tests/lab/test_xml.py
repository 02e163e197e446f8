"""The PHP stand-ins read and write config.xml as pfSense does."""

import json
from pathlib import Path

from tests.lab.firewall import php_value
from tests.lab.fixtures import MakeFirewall
from tests.lab.samples import CONFIG
from tests.lab.tree import Tree

VECTORS = json.loads((Path(__file__).parent / "data" / "xml-vectors.json").read_text(encoding="utf-8"))
PARSE = """
$parse = function ($xml) use ($g) {
    file_put_contents("{$g['tmp_path']}/case.xml", $xml);
    try {
        $value = parse_xml_config("{$g['tmp_path']}/case.xml", 'pfsense');
    } catch (Throwable $error) {
        return 'rejected: the parser throws';
    }
    return $value === -1 ? 'rejected: the parser returns -1' : $value;
};
"""


def results(make_firewall: MakeFirewall, flavour: str, group: str, expression: str) -> list[tuple[Tree, object]]:
    """Evaluate an expression for each case of a group, and pair it with what this flavour should give."""
    cases = VECTORS[group]
    code = f"{PARSE} foreach ({php_value(cases)} as $case) $toreturn[] = {expression};"
    expected = [{**case, **(case.get("v2_7_2", {}) if flavour == "2.7.2" else {})} for case in cases]
    return list(zip(expected, make_firewall(CONFIG, flavour=flavour).php(code), strict=True))


def test_parsing(make_firewall: MakeFirewall, flavour: str) -> None:
    """Every parse vector gives the recorded tree, in the recorded order, or the recorded refusal."""
    for case, result in results(make_firewall, flavour, "parse", "$parse($case['xml'])"):
        assert json.dumps(result) == json.dumps(case.get("error") or case["value"]), case["name"]


def test_dumping(make_firewall: MakeFirewall, flavour: str) -> None:
    """Every dump vector gives the recorded text."""
    for case, result in results(make_firewall, flavour, "dump", "dump_xml_config($case['value'], 'pfsense')"):
        assert result == case["xml"], case["name"]


def test_round_trips(make_firewall: MakeFirewall, flavour: str) -> None:
    """Every round trip loses what it loses on pfSense, leaving out those that depend on the libxml2 version."""
    expression = "$parse(dump_xml_config($case['value'], 'pfsense'))"
    for case, result in results(make_firewall, flavour, "roundtrip", expression):
        assert "libxml2" in case.get("note", "") or result == (case.get("error") or case["after"]), case["name"]
