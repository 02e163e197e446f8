"""Selectors, against the real API server, and PHP patterns, against real PHP."""

import json
import random
import subprocess
from urllib.parse import urlencode

from hypothesis import given
from hypothesis import strategies as st

from renderer.cluster.discovery import list_path
from renderer.cluster.kinds.ingress import Ingress
from renderer.cluster.kinds.node import Node
from renderer.cluster.kinds.service import Service
from renderer.cluster.selectors import field_selector, label_selector
from renderer.errors import Problems
from renderer.plugins.select.host_regex import php_pattern
from tests.lab import require
from tests.lab.cluster import ApiError
from tests.objects import ingress, node, service

LABELS = [{}, {"a": "x"}, {"a": ""}, {"a": "y", "b": "5"}, {"b": "10", "example.com/in": "in"}, {"in": "x", "b": "x"}]
WRITTEN = [
    *(
        "",
        " ",
        "a",
        "!a",
        "a=x",
        "a==x",
        "a!=x",
        "a=",
        "a!=",
        "a in (x,y)",
        "a notin (x)",
        "a in ()",
        "a in (x,)",
        "a in(x)",
    ),
    *(
        "b>5",
        "b<10",
        "b>x",
        "b>",
        "b>-1",
        "a,b",
        "a, !b",
        "a in (x,y),b>1",
        "example.com/in=in",
        "in",
        "in in (x)",
        "a = x",
    ),
    *(
        "a,",
        ",a",
        "a b",
        "a=x=y",
        "!a=x",
        "a in x",
        "a in (x",
        "-a",
        "a=-x",
        "a/b/c",
        "Example.com/a",
        "a" * 64,
        "a in (,,)",
    ),
]
TOKENS = [
    "a",
    "b",
    "x",
    "5",
    "in",
    "notin",
    " in ",
    " notin ",
    " ",
    ",",
    "=",
    "==",
    "!=",
    "!",
    "(",
    ")",
    "(x,y)",
    "<",
    ">",
]


def on_server(cluster, kind, **query):
    """The names that the server selects, or None if it refuses the selector."""
    try:
        return {
            item["metadata"]["name"]
            for item in cluster.request("GET", f"{list_path(kind)}?{urlencode(query)}")["items"]
        }
    except ApiError as error:
        if error.status != 400:
            raise
        return None


def offline(parse, text, values):
    try:
        selector = parse(text)
    except ValueError:
        return None
    return {name for name, each in values.items() if selector.matches(each)}


def test_label_selectors_agree_with_the_api_server(cluster):
    """On what they select, and on which are malformed."""
    labels = {f"n{number}": each for number, each in enumerate(LABELS)}
    cluster.apply([node(name, labels=each) for name, each in labels.items()])
    chance = random.Random(1)
    texts = WRITTEN + ["".join(chance.choices(TOKENS, k=chance.randint(1, 5))) for _ in range(600)]

    expected = {text: on_server(cluster, Node, labelSelector=text) for text in texts}
    assert {text: offline(label_selector, text, labels) for text in texts} == expected
    assert sum(names is not None for names in expected.values()) > 60


def test_field_selectors_agree_with_the_api_server(cluster):
    """For each kind, on its own fields and on those of the others."""
    cluster.apply([node("a"), node("b", spec={"unschedulable": True}), ingress("apps/a", "a.example.com")])
    cluster.apply([service("apps/a"), service("other/b", "192.0.2.1", spec={"clusterIP": "10.96.0.77"})])
    terms = ["metadata.name=a", "metadata.name!=a", "metadata.name==b", "metadata.namespace=apps", "spec.type=NodePort"]
    terms += ["spec.unschedulable=true", "spec.unschedulable=false", "spec.clusterIP=10.96.0.77", "metadata.name="]
    terms += ["", "metadata.name", "status.phase=x", r"metadata.name=a\,b", r"metadata.name=a\b", "metadata.name=a=b"]
    texts = [*terms, "metadata.name!=a,metadata.name!=b", "metadata.name=a,", "metadata.name = a"]

    for kind in (Node, Service, Ingress):
        objects = [kind.read(raw, Problems()) for raw in cluster.request("GET", list_path(kind))["items"]]
        fields = {each.name: each.selectable() for each in objects}
        known = list(objects[0].selectable())
        ours = {text: offline(lambda text, known=known: field_selector(text, known), text, fields) for text in texts}
        assert ours == {text: on_server(cluster, kind, fieldSelector=text) for text in texts}, kind


NAMES = ["www.example.com", "secret.example.com", "a-1.example.org", "example.com.evil.net", ""]
PATTERNS = [
    *(r"/\.example\.com$/", r"/\.example\.com$$/", r"/^WWW/i", r"/^WWW/", r"/^(?!secret\.)/", r"#^a-\d#", r"~\.org\z~"),
    *(
        r"{^w{3}\.}",
        r"(^(www|a-1)\.)",
        r"/example/A",
        r"/ ^ www  \. /x",
        r"/\Qa-1.\E/",
        r"/^[[:alpha:]]+\./",
        r" /com$/uD",
    ),
    *(r"/^(?<n>w)w++/", r"/a\/b|org/", r"/.*/", "//", r"/(?i)SECRET/", r"/(?<!www)\.example/", r"/^.+?\.com/Us"),
    *(r"\.example\.com$", "www", "/www", "/a/b/", "/(/", "/www/g", "(www", "/[z-a]/"),
]


def test_patterns_agree_with_php():
    """On what they match, and on which are malformed."""
    code = "[$patterns, $names] = json_decode($argv[1]); foreach ($patterns as $p) foreach ($names as $n) "
    code += "$all[$p][] = @preg_match($p, $n); echo json_encode($all);"
    php = subprocess.run([require("php"), "-r", code, json.dumps([PATTERNS, NAMES])], capture_output=True, check=True)
    expected = {text: None if row[0] is False else list(map(bool, row)) for text, row in json.loads(php.stdout).items()}

    def ours(text):
        try:
            return list(map(php_pattern(text).allows, NAMES))
        except ValueError:
            return None

    assert {text: ours(text) for text in PATTERNS} == expected


def test_a_pattern_that_backtracks_without_end_is_stopped(repo, monkeypatch):
    """A host name from the cluster can neither hang a render nor block the other objects."""
    monkeypatch.setattr("renderer.plugins.select.host_regex._SECONDS", 0.05)
    plugins = {"pfsense-dns-ingresses": {"enabled": True, "allowedHostRegex": r"/^(a|aa|a?)+(a+)+\1$/"}}
    slow = ingress("apps/slow", "a" * 60 + ".example.com")
    messages = repo.render(slow, settings={"plugins": plugins}, flags=["--keep-going"]).err

    assert "Ingress apps/slow: allowedHostRegex" in messages
    assert "takes too long" in messages


@given(st.text("abw.^$*+?|()[]{}<>\\/#QEiA- ", max_size=12), st.sampled_from(NAMES))
def test_any_text_is_a_pattern_or_gets_a_message(text, name):
    """The parser raises nothing else."""
    try:
        answer = php_pattern(f"/{text}/").allows(name)
    except ValueError as error:
        answer = str(error)
    assert isinstance(answer, bool) or answer.endswith(".")


@given(
    st.dictionaries(st.sampled_from("abc"), st.sampled_from(["", "x", "y"])),
    st.sets(st.sampled_from(["", "x", "y"]), min_size=1),
)
def test_a_requirement_and_its_negation_split_every_object(labels, values):
    """`notin` and `!=` match an absent key."""
    listed = ",".join(sorted(values))
    for yes, no in (
        ("a", "!a"),
        (f"a={min(values)}", f"a!={min(values)}"),
        (f"a in ({listed})", f"a notin ({listed})"),
    ):
        assert label_selector(yes).matches(labels) != label_selector(no).matches(labels)
    assert label_selector(f"a in ({listed})").matches(labels) == (labels.get("a") in values)
