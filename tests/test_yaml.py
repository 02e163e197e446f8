"""The YAML and JSON builder, and the emitter."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from renderer import yaml_limits, yaml_reader, yaml_writer
from renderer.errors import PfgitopsError

AWKWARD = [
    "1.10",
    "0755",
    "1:30",
    "1e3",
    "yes",
    "~",
    "null",
    "<<",
    "=",
    "2026-01-01",
    "\tx\n",
    " x\ny",
    "a\x85b",
    "---",
]
SYNTAX = " \t\n\r:-#&*!|>'\"%@`[]{},?\\.01aU\x85\u2028\ufeffé😀"
TEXT = st.one_of(st.sampled_from(AWKWARD), st.text(SYNTAX, max_size=8), st.text(max_size=8))
VALUES = st.recursive(
    st.none() | TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3), max_leaves=8
)


def refusal(text):
    with pytest.raises(PfgitopsError) as caught:
        yaml_reader.parse(text, "f.yaml")
    return str(caught.value)


@given(VALUES)
@example({each: each for each in AWKWARD})
def test_what_is_emitted_reads_back(value):
    """Our builder, and an ordinary YAML loader, both get back what was emitted."""
    text = yaml_writer.dump({"key": value})
    assert yaml_reader.parse(text, "f") == [{"key": value}]
    assert YAML(typ="safe").load(text) == {"key": value}


@given(VALUES)
def test_json_reads_as_itself(value):
    """JSON gives the same values as the standard parser."""
    assert yaml_reader.parse(json.dumps([value]), "f") == [[value]]


@given(
    st.lists(st.sampled_from([*SYNTAX, "{{", "<<: ", "&a ", "*a", "a: ", "- ", "[::1]", "---\n", "\0"])).map("".join)
)
@example('[::1, "\\UFFFFFFFF"]')
@example('[::1, "\\U00110000"]')
@example("a: 1\rb: 2\rc: [\r")
@example("a: 1\u2028b: 2\u2028[c]: 3")
def test_any_text_is_read_or_refused(text):
    """No text gives anything but documents or a message that names the file."""
    try:
        result = yaml_reader.parse(text, "f.yaml")
    except PfgitopsError as error:
        result = str(error)
    assert isinstance(result, list) or result.startswith("f.yaml")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[1.10, 0755, 00000e1, yes, ~, '~', '']", [["1.10", "0755", "00000e1", "yes", None, "~", ""]]),
        ('{"a": 1.10, "b": NaN}', [{"a": "1.10", "b": "NaN"}]),
        ('{"a": 1}\n{"b": 2}\n', [{"a": "1"}, {"b": "2"}]),
        ('{"a": 1}\n---\n{"b": 2}\n', [{"a": "1"}, {"b": "2"}]),
        ("---\n# Source: chart/empty.yaml\n---\na: 1\n---\n", [{"a": "1"}]),
        ("a: [2001:db8::1]", [{"a": ["2001:db8::1"]}]),
        ("a: [::1, 2001:db8::, a:é]\nb: {'c':d:e}", [{"a": ["::1", "2001:db8::", "a:é"], "b": {"c": "d:e"}}]),
        ("a: |\n  x:y\n---\nb: [fe80::1, 'p:q'] # r:s", [{"a": "x:y\n"}, {"b": ["fe80::1", "p:q"]}]),
        ("---\n---\na: 1\n---\nb: 2\n---\nc: [::1]\n---\nd: 4", [{"a": "1"}, {"b": "2"}, {"c": ["::1"]}, {"d": "4"}]),
        ("a: [::1]\nb:", [{"a": ["::1"], "b": None}]),
        ("- &a {x: 1, y: 1}\n- {<<: *a, y: 2}", [[{"x": "1", "y": "1"}, {"x": "1", "y": "2"}]]),
        ("<<: [{x: 1}, {x: 2, y: 2}]", [{"x": "1", "y": "2"}]),
        ("&k a: *k", [{"a": "a"}]),
    ],
)
def test_forms(text, expected):
    """Scalars stay as typed, and streams, anchors and merge keys are understood."""
    assert yaml_reader.parse(text, "f") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: 1\na: 2", "f.yaml:2: the key 'a' is already on line 1"),
        ('{"a": 1,\n"a": 2}', "f.yaml:2: the key 'a' is already on line 1"),
        ("a:\n\tb: 1", "f.yaml:2: YAML does not allow a tab"),
        ("a: 1\nb: {{ .Values.b }}", "f.yaml:2: this looks like an unrendered Helm template"),
        ("a: 1\n{{- if .Values.b }}\nb: 1", "f.yaml:2: this looks like an unrendered Helm template"),
        ("a: 1\n[b]: 1", "f.yaml:2: a key must be text"),
        ("a: 1\nb: \x0c", "f.yaml:2: holds a control character"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> other", "f.yaml:2: holds a merge conflict"),
        ("a:\xa01\nb: 2", "f.yaml:2: this line or the one above has a no-break space"),
        ("```yaml\na: 1\n```", "f.yaml:1: holds the fence of a Markdown code block"),
        ("a: [2001:db8::1]\nb:\n\tc: 1", "f.yaml:3: YAML does not allow a tab"),
        ('a: "\\uFDD0"\nb: [2001:db8::1]', "f.yaml:2: is not valid YAML"),
        ("a: &a [*a]", "f.yaml:1: this alias has no finished anchor"),
        ("<<: text", "f.yaml:1: '<<' can merge only mappings"),
        ("a: 'hunter2\nb: 1", "f.yaml:2: is not valid YAML"),
    ],
)
def test_faults_have_a_file_and_a_line(text, expected):
    """A fault is named with its line, and the line's text is not repeated."""
    message = refusal(text)
    assert message.startswith(expected)
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        pytest.param("[" * 101 + "]" * 101, "100 levels", id="json"),
        pytest.param("[" * 100_000, "100 levels", id="unclosed"),
        pytest.param("a: " + "{a: " * 5_000, "100 levels", id="yaml"),
        pytest.param("- &a " + "[" * 60 + "]" * 60 + "\n- " + "[" * 60 + "*a" + "]" * 60, "100 levels", id="aliased"),
        pytest.param(f"- &a {'x' * 1_000_000}\n" + "- *a\n" * 101, "1,000,000 values", id="long text"),
        pytest.param(
            "- &a0 x\n" + "".join(f"- &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(20)),
            "1,000,000 values",
            id="nested",
        ),
    ],
)
def test_limits(monkeypatch, text, limit):
    """Deep nesting and multiplying aliases are refused, and the limit is stated, in a large file as in a small one."""
    message = refusal(text)
    assert limit in message
    monkeypatch.setattr(yaml_limits, "is_large", lambda _: True)
    assert refusal(text).partition(": ")[2] == message.partition(": ")[2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [a]\n" * 40, "f.yaml: holds more than"),
        ("- a\n" * 20 + "- [[[a]]]\n", "f.yaml:21: is nested deeper"),
        ("- &a {b: 1, c: 2}\n" + "- *a\n" * 20, "f.yaml:5: its aliases expand"),
    ],
)
def test_a_large_file_past_a_limit_is_not_built(monkeypatch, text, expected):
    """Its values would fill the memory first."""
    for name, limit in {"_FEW_INDICATORS": 20, "MAX_VALUES": 100, "MAX_DEPTH": 3, "MAX_ALIASED_VALUES": 10}.items():
        monkeypatch.setattr(yaml_limits, name, limit)
    monkeypatch.delattr(yaml_reader, "_Builder")
    assert refusal(text).startswith(expected)


@pytest.mark.parametrize(
    ("head", "item", "tail"), [("", "- x\n", ""), ("a: [::1", ", x", "]"), ("[", '"a,b:[c]",', "1]"), ("", "{}\n", "")]
)
@pytest.mark.parametrize("is_large", [False, True])
def test_the_number_of_values_is_limited(monkeypatch, is_large, head, item, tail):
    """In YAML and in JSON, where punctuation inside text does not count."""
    monkeypatch.setattr(yaml_limits, "MAX_VALUES", 100)
    monkeypatch.setattr(yaml_limits, "is_large", lambda _: is_large)
    assert yaml_reader.parse(head + item * 40 + tail, "f.yaml")
    assert "f.yaml: holds more than the limit of" in refusal(head + item * 101 + tail)
