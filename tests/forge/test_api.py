"""Errors, rate limits, redirects and pages; and text on its way to GitLab."""

import time
from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from renderer.errors import PfgitopsError
from renderer.forge.api import Api
from renderer.forge.comment import keep_comment
from renderer.forge.gitea import Gitea
from renderer.forge.github import GitHub
from renderer.forge.gitlab import GitLab
from tests.forge.mocks import REPOSITORY, TOKEN

OK = 200, {}, '{"id": 1}'
NOW = 1_800_000_000


@pytest.fixture
def api(hub):
    return Api(f"{hub.url}/api/v3", TOKEN)


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=slept.append))
    monkeypatch.setattr(time, "time", lambda: NOW)
    return slept


def test_a_rate_limit_is_waited_out_within_a_bound(api, hub, waits):
    for status, headers, seconds in [
        (429, {"Retry-After": "7"}, 7),
        (403, {"Retry-After": "Fri, 15 Jan 2027 08:00:09 GMT"}, 9),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": NOW + 30}, 30),
        (429, {"RateLimit-Remaining": "0", "RateLimit-Reset": NOW + 5}, 5),
        (429, {"Retry-After": "soon"}, 60),
    ]:
        hub.canned = [(status, headers, ""), OK]
        assert (api.call("POST", "x", {}), waits.pop()) == ({"id": 1}, seconds)
    for seconds, slept in ((3600, []), (50, [50, 50]), (0, [0, 0, 0])):
        hub.canned, waits[:] = [(429, {"Retry-After": seconds}, '{"message": "Slow down"}')] * 9, []
        with pytest.raises(PfgitopsError, match=f"429: Slow down. Its rate limit ends in {seconds} s"):
            api.call("GET", "x")
        assert waits == slept


def test_an_error_has_the_forges_words_and_only_a_read_is_repeated(api, hub, waits):
    for status, text, said in [
        (422, '{"message": "Failed", "errors": [{"message": "too long"}]}', "422: Failed; .*too long"),
        (409, '{"message": ["Another one exists"]}', "Another one exists"),
        (403, '{"error": "insufficient_scope"}', "insufficient_scope. Check what the token may do"),
        (401, f"no such token:\n{TOKEN} {api.git_login}", r"no such token: \*\*\* \*\*\*\. Check"),
        (502, "", "502: no reason given"),
        (200, "<html>Sign in", "gave no JSON"),
        (200, "", "no field 'id'"),
    ]:
        hub.canned = [(status, {"x-ratelimit-remaining": "9", "x-ratelimit-reset": NOW}, text), OK]
        with pytest.raises(PfgitopsError, match=said):
            api.call("POST", "x", {})["id"]
    hub.canned = [(502, {}, ""), OK]
    assert api.call("GET", "x") == {"id": 1}
    assert TOKEN not in repr(api)
    with pytest.raises(PfgitopsError, match="SSL_CERT_FILE"):
        Api(hub.url.replace("http", "https"), TOKEN).call("POST", "x")


def test_the_token_follows_no_redirect_and_no_link(api, hub, lab, monkeypatch):
    hub.canned = [(307, {"Location": f"{lab.url}/x"}, "")]
    with pytest.raises(PfgitopsError, match="follows no redirect"):
        api.call("GET", "x")
    more = 200, {"Link": f'<{lab.url}/x?page=2>; rel="next"'}, "[1]"
    hub.canned = [more, (200, {"Link": f'<{lab.url}/x?page=1>; rel="prev"'}, "[2]"), more, more, OK]
    assert list(api.pages("x")) == [1, 2]
    monkeypatch.setattr("renderer.forge.api._MOST_PAGES", 2)
    for said in ("more than 2 pages", "gave no list"):
        with pytest.raises(PfgitopsError, match=said):
            list(api.pages("x"))
    assert lab.calls == []


def test_a_long_comment_is_cut_and_a_bad_token_is_not_taken_for_a_bots(api, hub):
    keep_comment(GitHub(hub.url, REPOSITORY, api), 1, "x" * 70_000)
    assert hub.comments[0]["body"].endswith("x... (cut short)")
    with pytest.raises(PfgitopsError, match="Bad credentials"):
        GitHub(hub.url, REPOSITORY, Api(api.url, "wrong")).is_own("other[bot]")


def test_gitea_gets_time_to_notice_a_new_branch(api, hub, waits):
    hub.canned = [(404, {}, ""), OK, (201, {}, '{"number": 7}')]
    assert Gitea(hub.url, REPOSITORY, api).open_request("topic", "main", "Title", "Text") == 7
    assert len(waits) == 1


def test_no_text_becomes_a_quick_action(lab):
    """The mock's reading is checked first. Each way of posting is tried, and only blanks differ from the text."""
    lab.add_request("topic", body="a\n\r/merge")
    lab.add_comment(1, " /approve")
    assert lab.quick_actions == ["/merge", "/approve"]
    direct = SimpleNamespace(call=lambda method, path, body: lab.write(method, path.split("/")[2:], body))
    forge, lab.head = GitLab(lab.url, REPOSITORY, direct), lambda _: ""
    pieces = ["/merge", "/close", "/", "\n", "\r", "\r\n", "\x85", "\u2028", "\f", "\0", " ", "\t", "```", "~~~", "`"]

    @given(st.lists(st.sampled_from([*pieces, ">>>", "<pre>", "é", "\ufeff"])).map("".join))
    @example("```\n```\r\n\r/merge\n/approve")
    def check(text):
        del lab.requests[1:], lab.comments[1:]
        forge.open_request("topic", "main", "Title", text)
        forge.describe_request(1, text)
        forge.add_comment(1, text)
        forge.edit_comment(1, 1, text)
        assert lab.quick_actions == []
        assert lab.comments[0]["body"].replace("\u200b", "").split() == text.replace("\u200b", "").split()

    check()
