"""`diff`: which sides it compares, and its three formats."""

import json
import re
import shutil

import pytest

from renderer.fragments import reader
from renderer.pfsense.kinds import Entry
from tests.objects import backend, declared
from tests.pusher.samples import host
from tests.review.samples import (
    HOSTILE,
    SETTINGS,
    acl,
    child,
    compact,
    document,
    edge,
    pool,
    primary,
    put,
    routed,
    server,
    stage,
    texts,
    use,
)

WEB = pool(server("s1", "192.0.2.11"))
MORE = pool(server("s1", "192.0.2.11"), server("s2", "192.0.2.12"))


@pytest.mark.parametrize(("form", "extension"), [("text", ".txt"), ("markdown", ".md")])
def test_a_new_path_and_a_new_server(repo, file_regression, form, extension):
    """The verdict comes first, then the user's terms, then the fields."""
    shop = routed("apps/shop", "web", "shop.example.com")
    repo.publish(edge(), shop, settings=SETTINGS)
    blog = routed("apps/blog", "api", ("blog.example.com", "/feed", "Exact"))
    repo.render(edge("192.0.2.11:30080", "192.0.2.12:30080"), shop, blog, settings=SETTINGS)
    file_regression.check(repo.run("diff", "HEAD", "--format", form).out, extension=extension, basename="review")


def test_the_json_shape(repo, file_regression):
    """Every documented key is there."""
    stage(repo, [WEB], [Entry(MORE.kind, MORE.record, ("Service apps/web",))])
    file_regression.check(repo.run("diff", "HEAD", "--format", "json").out, extension=".json", basename="review")


def test_two_commits_ignore_the_work_tree(repo):
    """With HEAD given, uncommitted files play no part."""
    stage(repo, [WEB], [MORE])
    repo.commit()
    put(repo, [])
    assert texts(document(repo, "diff", "HEAD~1", "HEAD")["statements"]) == [
        "backend web gains the server s2 at 192.0.2.12:80"
    ]


def test_a_side_with_no_folder_is_empty(repo):
    """The first render adds everything, removing the folder deletes everything, and no folder at all is a warning."""
    repo.commit()
    assert "holds no fragments on either side" in repo.run("diff", "HEAD").err
    put(repo, [WEB])
    assert [(entry["action"], entry["key"]) for entry in document(repo)["entries"]] == [("add", "web")]
    repo.commit()
    shutil.rmtree(repo.path / "rendered")
    assert [risk["topic"] for risk in document(repo)["attention"]] == ["undo", "deletion"]


def test_another_folder(repo):
    """`--dir` names it, and a folder that is not ours is an error."""
    repo.commit()
    put(repo, [WEB])
    (repo.path / "rendered").rename(repo.path / "out")
    assert document(repo, "diff", "HEAD", "--dir", "out")["totals"]["add"] == 1
    assert "holds no pfgitops.json" in repo.run("diff", "HEAD", "--dir", "out/haproxy", code=1).err
    assert "'nope' is not a commit" in repo.run("diff", "nope", code=1).err


def test_each_side_has_the_folder_that_its_own_settings_name(repo):
    """A change of `output` shows only what really differs, deletions included, and so do older commits afterwards."""
    repo.write("pfgitops.yaml", "controller-id: demo")
    stage(repo, [WEB, pool(name="old")], [WEB])
    (repo.path / "rendered").rename(repo.path / "out")
    repo.write("pfgitops.yaml", "output: out")
    assert texts(document(repo)["statements"]) == ["backend old is deleted"]
    repo.commit()
    repo.write("pfgitops.yaml", "output: third")
    assert texts(document(repo, "diff", "HEAD~1", "HEAD")["statements"]) == ["backend old is deleted"]


@pytest.mark.parametrize("settings", ["# nothing yet", "output:", "output: ''", "null"])
def test_settings_that_name_no_folder_mean_the_default_to_every_command(repo, settings):
    """`render` writes where `diff` looks, in the work tree and in a commit."""
    repo.write("pfgitops.yaml", settings)
    repo.run("render", "-f", repo.write("in.yaml", declared(backend("web"))))
    repo.commit()
    assert repo.run("diff", "HEAD").out == "No changes.\n"
    (repo.path / "rendered").rename(repo.path / "out")
    repo.write("pfgitops.yaml", "output: out")
    assert repo.run("diff", "HEAD").out == "No changes.\n"


def test_a_broken_marker_and_broken_settings_can_be_mended(repo):
    """Only the new side must be valid, and the mending needs a person."""
    put(repo, [WEB])
    repo.write("rendered/pfgitops.json", "<<<<<<< HEAD")
    repo.write("pfgitops.yaml", "output: [")
    repo.commit()
    repo.write("pfgitops.yaml", "output: rendered")
    assert "pfgitops.json:1: is not valid JSON" in repo.run("diff", "HEAD", code=1).err
    put(repo, [])
    assert texts(document(repo)["attention"])[0] == "pfgitops.json could not be read before this change"
    shutil.rmtree(repo.path / "rendered")
    assert "pfgitops.json:1: is not valid JSON" in repo.run("diff", "HEAD", code=1).err


def test_what_does_not_reach_the_firewall_is_no_change(repo):
    """Line ends, a README and an entry's sources do not count."""
    stage(repo, [WEB], [Entry(WEB.kind, WEB.record, ("ConfigMap apps/other",))])
    repo.write("rendered/README.md", "Hello")
    repo.write("rendered/pfgitops.json", repo.read("rendered/pfgitops.json").replace("\n", "\r\n").encode())
    assert repo.run("diff", "HEAD").out == "No changes.\n"
    assert repo.run("diff", "HEAD", "--format", "markdown").out == "## No changes\n"
    assert document(repo)["class"] == "none"


def test_ownership_is_never_routine(repo):
    """A new owner, or any change to the claims, is shown beside a change that would be routine alone."""
    stage(repo, [WEB], [MORE])
    put(repo, [MORE], owner="other")
    shown = document(repo)
    assert (shown["class"], shown["attention"][0]["text"][:36]) == ("review", "the owner changes from demo to other")
    for content, verb in ((b"{}", "is added"), (b"{ }", "changes"), (None, "is removed")):
        repo.commit()
        repo.write("rendered/claims.json", content) if content else (repo.path / "rendered/claims.json").unlink()
        assert re.search(rf"Class: review.*! claims.json {verb};", repo.run("diff", "HEAD").out, re.DOTALL)


def test_a_broken_fragment_is_an_error_but_can_be_mended(repo):
    """Only the new side must be valid."""
    stage(repo, [WEB], [WEB])
    repo.write("rendered/haproxy/backends/web.xml", "<pfsense>")
    assert "rendered/haproxy/backends/web.xml:1: is not well-formed" in repo.run("diff", "HEAD", code=1).err
    repo.commit()
    put(repo, [WEB])
    assert texts(document(repo)["attention"]) == ["haproxy/backends/web.xml could not be read before this change"]


def test_only_what_differs_is_parsed(repo, monkeypatch):
    """Of 100 frontends that use a changed backend, the diagram reads three."""
    sites = [child(f"c{n}", [acl(f"a{n}", "host_matches", f"h{n}.lan")], [use("web", f"a{n}")]) for n in range(100)]
    stage(repo, [WEB, primary(), *sites], [MORE, primary(), *sites])
    parsed, parse = [], reader.read_fragment
    monkeypatch.setattr(reader, "read_fragment", lambda *arguments: parsed.append(1) or parse(*arguments))
    document(repo)
    assert len(parsed) == 2
    assert "other rules" in repo.run("diff", "HEAD", "--format", "markdown").out
    assert len(parsed) == 2 + 2 + 3 + 1


def test_markdown_drops_detail_but_never_totals(repo):
    """A large change fits in a comment, and says how much is left out."""
    rows = [" ".join(f"h{row}-{n}" for n in range(50)) for row in range(40)]
    pools = [pool(*(server(f"s{n}", f"192.0.2.{n}") for n in range(70)), name=f"b{b}") for b in range(20)]
    stage(repo, [], [compact(*rows), *pools])
    text = repo.run("diff", "HEAD", "--format", "markdown").out
    assert 55_000 < len(text.encode()) < 65_000
    for part in ("21 to add", "2,000 new hosts", "Not drawn: 1,988 more routes and 14 more backends", "and 65 more"):
        assert part in text
    assert (text.count("which `--format text` lists"), "# and 11 more lines" in text) == (4, True)
    assert text.count("<details>") == text.count("</details>") > 0


def test_outside_text_stays_text(repo):
    """In Markdown it is only ever code, in Mermaid it is encoded, and no format has a runner's command."""
    quoted = HOSTILE.replace('"', '\\"').replace("#", "\\#")
    hostile = primary([acl("a", "custom", quoted)], [use("web", "a")], advanced=f"{HOSTILE}\n::error::x\n````\n# é")
    stage(repo, [], [Entry(hostile.kind, hostile.record, (HOSTILE,))])
    outputs = {form: repo.run("diff", "HEAD", "--format", form).out for form in ("text", "markdown", "json")}
    assert not any(re.search(r"##\[|^\s*::", output, re.MULTILINE) for output in outputs.values())
    assert json.loads(outputs["json"])["entries"][0]["sources"] == [HOSTILE]
    prose = re.sub(r"^(`{3,})\w+\n.*?\n\1$", "", outputs["markdown"], flags=re.DOTALL | re.MULTILINE)
    prose = re.sub(r"<code>[^<]*</code>|(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", prose)
    assert not re.search(r"[@`\[$%]|<img|octocat", prose)
    assert prose.count("</details>") == 1
    labels = re.findall(r'^  n\d+[\[(]"(.*)"[\])]$', outputs["markdown"], re.MULTILINE)
    assert len(labels) == 3
    assert all(re.fullmatch(r"([\w ./-]|#\d+;|<br>)+", label) for label in labels)


def test_the_diagram_shows_where_a_route_went_before(repo):
    """A moved route points to both backends, a removed one is dashed, and a parent that is not ours says so."""
    hosts = [acl("a", "host_matches", "a.lan"), acl("b", "host_matches", "b.lan")]
    stage(repo, [child("c", hosts, [use("web", "a"), use("web", "b")])], [child("c", hosts, [use("api", "a")])])
    text = repo.run("diff", "HEAD", "--format", "markdown").out
    for line in ("n1 --> n2", 'n2["backend api"]', "n1 -.->|before| n3", "n0 -.-> n4", "class n4 removed", "by hand"):
        assert line in text


def test_the_diagram_shows_a_moved_listener(repo):
    """Its routes are drawn once, whether or not they change; a change with no route has no diagram."""
    stage(repo, [primary(backend_serverpool="web")], [primary(port="81", backend_serverpool="web")])
    text = repo.run("diff", "HEAD", "--format", "markdown").out
    assert re.search(r"#43;wan#95;ipv4#58;81<br>#8722;wan#95;ipv4#58;80.*any other request", text, re.DOTALL)
    stage(repo, [], [primary(backend_serverpool="web")])
    assert repo.run("diff", "HEAD", "--format", "markdown").out.count('("any other request') == 1
    stage(repo, [], [host("a", "192.0.2.1")])
    assert "mermaid" not in repo.run("diff", "HEAD", "--format", "markdown").out


def test_a_backend_behind_a_changed_route_needs_no_other_rules(repo):
    """The rules that stay are drawn only where no changed one leads to the backend."""
    stage(repo, [WEB, compact("a")], [MORE, compact("a b")])
    text = repo.run("diff", "HEAD", "--format", "markdown").out
    assert re.findall(r'n\d+\("([\w.]+)', text) == ["b.example.com"]


def test_long_raw_text_is_shown_whole(repo):
    """Past 200 lines it is not compared line by line."""
    lines = [f"timeout check {n}" for n in range(101)]
    stage(repo, *([pool(advanced_backend="\n".join(text))] for text in (lines, [*lines, "retries 2"])))
    assert repo.run("diff", "HEAD").out.count("timeout check 7\n") == 2
