"""The same objects give the same fragments, however they were saved."""

import codecs
import json
import re

import pytest

from renderer import files, yaml_writer
from renderer.cluster.manifests import read_manifests
from renderer.errors import Problems
from tests.objects import backend, declared, frontend, ingress, lookup, node, service

EDGE = declared(backend("web", lookup("apps/web")), frontend("web", "web", descr="Café"))
OBJECTS = [EDGE, service("apps/web"), node("a", "192.0.2.11"), node("b", "2001:db8::12")]
YAML = yaml_writer.dump(*OBJECTS)
UNRELATED = [
    {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a"}},
    {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}},
    {"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": "a"}},
    {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"password": "hunter2"}},
    {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"data": ["\ud800"]}},
    {"apiVersion": "serving.knative.dev/v1", "kind": "Service", "metadata": {"name": "web", "namespace": "apps"}},
]
TYPED_LISTS = [
    {"apiVersion": "v1", "kind": f"{each['kind']}List", "items": [{k: v for k, v in each.items() if k != "kind"}]}
    for each in OBJECTS
]
FORMS = {
    "crlf": YAML.replace("\n", "\r\n").encode(),
    "bom": YAML.encode("utf-8-sig"),
    "joined files with boms": b"---\n".join(
        yaml_writer.dump({"kind": ""} | each).encode("utf-8-sig") for each in OBJECTS
    ),
    "powershell": YAML.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + YAML.encode("utf-16-be"),
    "utf-16 without a mark": YAML.encode("utf-16-le"),
    "utf-16-be without a mark": YAML.encode("utf-16-be"),
    "utf-32 without a mark": YAML.encode("utf-32-le"),
    "utf-32": YAML.encode("utf-32"),
    "helm": f"---\n# Source: a.yaml\n---\n{YAML}---\n".encode(),
    "reversed": yaml_writer.dump(*reversed(OBJECTS)).encode(),
    "twice": yaml_writer.dump(*OBJECTS, *OBJECTS).encode(),
    "list": yaml_writer.dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS}).encode(),
    "json list": json.dumps({"kind": "List", "items": OBJECTS + UNRELATED}, indent="\t", sort_keys=True).encode(),
    "json array": json.dumps([*OBJECTS, None]).encode(),
    "json stream of typed lists": "\n".join(map(json.dumps, TYPED_LISTS)).encode(),
}


@pytest.fixture
def expected(repo):
    repo.run("render", "-f", repo.write("plain.yaml", *OBJECTS), "-o", "expected")
    assert len(repo.files("expected")) == 3
    return repo.files("expected")


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_fragments(repo, expected, form):
    """From a file and from standard input alike, with no message."""
    assert repo.run("render", "-f", repo.write("in.yaml", FORMS[form])).err == ""
    assert repo.run("render", "-f", "-", "-o", "piped", stdin=FORMS[form]).err == ""
    assert repo.files() == repo.files("piped") == expected


def test_a_folder_may_hold_anything_else(repo, expected):
    """Nested folders are read; other kinds, other files, hidden names and a link to a parent are passed over."""
    repo.write("in/a.yml", *OBJECTS[:2])
    repo.write("in/deep/b.JSON", json.dumps(OBJECTS[2:] + UNRELATED))
    repo.write("in/kustomization.yaml", "resources: [a.yml]")
    repo.write("in/README.md", "a: [")
    repo.write("in/.hidden/a.yaml", "a: [")
    (repo.path / "in/deep/loop").symlink_to(repo.path / "in")
    assert repo.run("render", "-f", "in").err == ""
    assert repo.files() == expected


@pytest.mark.parametrize("version", ["extensions/v1beta1", "networking.k8s.io/v1beta1"])
def test_old_ingress_versions_are_read(repo, version):
    """They give the same snapshot as the current version."""
    new = ingress("apps/shop", "shop.example.com/a")
    old, current = (
        repo.run("snapshot", "-f", "-", stdin=json.dumps(each)).out for each in (new | {"apiVersion": version}, new)
    )
    assert old == current
    assert "shop.example.com" in old


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no Kubernetes objects"),
        ("The connection to the server was refused", "holds plain text"),
        ({"kind": "Status", "status": "Failure", "reason": "Forbidden"}, "is an error from the API server"),
        ({"kind": "NodeList", "metadata": {"continue": "x"}, "items": []}, "is only one page of a list"),
        ({"apiVersion": "v1", "kind": "service"}, "in.yaml:2: kind: 'service' is not a kind. Write Service."),
        ({"apiVersion": "v1", "Kind": "Node", "metadata": {"name": "a"}}, "this object has no `kind`"),
        (EDGE | {"kind": "ConfgMap"}, "'ConfgMap' is not a kind. Write ConfigMap."),
        (node("a", created="then"), "creationTimestamp: 'then-01-01T00:00:00Z' is not valid"),
        ({"kind": "Node", "metadata": "a"}, "metadata: expected a mapping"),
        (
            service("apps/web", spec={"ports": [{"port": "x"}]}),
            "Service apps/web: spec.ports[0].port: 'x' is not valid",
        ),
        (EDGE | {"data": {"data": "resource: []"}}, "data.data has no `resources`"),
        (EDGE | {"data": {"config": "a"}}, "data.data: must hold one YAML document, not 0"),
        (
            EDGE | {"data": {"data": "a: 1\na: 2\n"}},
            "in.yaml:11: ConfigMap apps/edge: the key 'a' is already on line 10",
        ),
        (b"a: 1\nb: caf\xe9", "in.yaml:2: is not UTF-8"),
        (codecs.BOM_UTF8 + b"a: 1\n\xe9: 2", "in.yaml:2: is not UTF-8"),
    ],
)
def test_bad_input_is_an_error_and_never_an_empty_render(repo, content, message):
    """Input that would otherwise delete entries is refused with its place."""
    assert message in repo.run("render", "-f", repo.write("in.yaml", content), code=1).err
    assert not repo.files()


@pytest.mark.parametrize("labels", [{"a": "\ud800"}, {"\udfff": "a"}])
@pytest.mark.parametrize("command", ["render", "snapshot"])
def test_half_a_character_is_refused(repo, command, labels):
    """A lone surrogate in JSON is named with its field."""
    result = repo.run(command, "-f", "-", stdin=json.dumps(node("a", labels=labels)), code=1)
    assert re.search(r"Node a: metadata.labels.*: holds '\\ud...', which is only half", result.err)


def test_no_field_of_any_object_can_cause_a_traceback(repo):
    """With each value in turn replaced by one of another shape, the run ends with a result or with errors."""

    def mutations(value):
        yield from (None, [[]], {"a": {}}, "\ud800", True)
        if isinstance(value, dict):
            yield from (value | {key: each} for key in value for each in mutations(value[key]))
        elif isinstance(value, list):
            yield from ([each] for each in mutations(value[0]))

    originals = [*OBJECTS[:3], service("apps/web", "198.51.100.1")]
    for original in originals:
        for mutant in mutations(original):
            stdin = json.dumps([mutant, *(each for each in OBJECTS[:3] if each["kind"] != original["kind"])])
            result = repo.run("snapshot", "-f", "-", stdin=stdin, code=None)
            assert (result.code == 1) == ("error: " in result.err), mutant


@pytest.mark.parametrize("time", ["2026-03-01 10:00:00+00:00", "2026-03-01T15:30:00.5+0530", "2026-03-01T10:00:00"])
def test_a_respelt_time_is_the_same_time(repo, time):
    """Creation times are kept in UTC, so that the older object still sorts first."""
    stdin = json.dumps({"kind": "Node", "metadata": {"name": "a", "creationTimestamp": time}})
    assert "creationTimestamp: '2026-03-01T10:00:00Z'" in repo.run("snapshot", "-f", "-", stdin=stdin).out


def test_all_broken_files_are_reported_together(repo):
    """A missing file and a malformed one are both named, and what they would have held is not called missing."""
    repo.write("a.yaml", "a: [")
    result = repo.run("render", "-f", "a.yaml", "-f", "absent.yaml", "-f", repo.write("edge.yaml", EDGE), code=1)
    assert re.findall(r"error: (\w+\.yaml)", result.err) == ["a.yaml", "absent.yaml"]


def test_two_copies_of_an_object(repo):
    """A manifest is completed by the cluster's copy, in either order; two manifests that differ are an error."""
    manifest, observed = service("apps/web", ports={80: None}), service("apps/web", created=2020)
    for pair in ((manifest, observed), (observed, manifest)):
        repo.render(EDGE, OBJECTS[2], *pair)
        assert "<port>30080</port>" in repo.read("rendered/haproxy/backends/web.xml")
    assert "is also defined, differently" in repo.render(manifest, service("apps/web"), code=1).err


def test_a_file_past_the_size_limit_is_refused(repo):
    """The message states the limit."""
    with (repo.path / "big.yaml").open("wb") as stream:
        stream.truncate(files.MAX_FILE_BYTES + 1)
    assert "larger than the limit of 100 MB" in repo.run("render", "-f", "big.yaml", code=1).err


@pytest.mark.parametrize("value", ["Declarative", "", None])
def test_our_label_with_another_value_is_reported(repo, value):
    """The ConfigMap's entries would otherwise go without a word."""
    other = declared(backend("api", "192.0.2.10:80"), name="apps/other")
    other["metadata"]["labels"]["pfsense.org/type"] = value
    warning = repo.render(*OBJECTS, other).err
    assert f"ConfigMap apps/other: label pfsense.org/type: is {value or ''!r}, so none" in warning
    assert "haproxy/backends/api.xml" not in repo.files()


def test_a_file_that_breaks_off_is_reported_for_that_alone(repo):
    """Its earlier documents have been read by then, and their faults may only follow from the same cause."""
    path, problems = repo.write("cut.yaml", "kind: service\napiVersion: v1\n---\nkind: 'Node\n"), Problems()
    read_manifests([path], problems)
    assert ["is not valid YAML" in problem.message for problem in problems] == [True]
    read_manifests([repo.write("whole.yaml", "kind: service\napiVersion: v1\n")], problems)
    assert "is not a kind" in problems[-1].message
