"""Editing config.xml in place, whatever its layout."""

import re
import stat

import pytest

from renderer.errors import PfgitopsError
from renderer.pusher.model import Transaction
from renderer.pusher.targets.file import FileTarget
from tests.objects import declared, frontend
from tests.pusher.samples import (
    HAND_MADE,
    backends,
    commit_entries,
    edit,
    frontends,
    hand_backend,
    hand_frontend,
    held,
    host,
    pool,
    refused,
    site,
    web,
)
from tests.support import EMPTY_FIREWALL

ODD = "<odd a='1'>R&amp;D &#233; <![CDATA[x &amp; y]]></odd><!-- note --><flag/>"
SOURCE = HAND_MADE.replace("<revision>", f"{ODD}<revision>").replace("<ha_pools>", "<ha_pools><!-- pools -->")
LAYOUTS = {
    "tabs": SOURCE,
    "crlf": SOURCE.replace("\n", "\r\n"),
    "spaces": SOURCE.replace("\t", "  "),
    "one line": re.sub(r"\n\t*", "", SOURCE),
    "short tags": re.sub(r"<(\w+)></\1>", r"<\1 />", SOURCE),
    "byte order mark": "\ufeff" + SOURCE.rstrip(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_bytes_stay_as_they_were(repo, make_file, layout):
    """After entries are added, changed and removed again, the ledger is the only difference."""
    target = make_file(LAYOUTS[layout])
    for job in (site(), site(9090, pool("api"), balance="source"), declared()):
        repo.publish(job)
        repo.apply("--allow-deletes")
        text = target.config_path.read_bytes().decode()
        assert layout != "crlf" or "\n" not in text.replace("\r\n", "")
        assert layout != "spaces" or "\t" not in text
    assert re.sub(r"\s*<pfgitops>.*</pfgitops>", "", text, flags=re.DOTALL) == LAYOUTS[layout]


def lists(pools, listeners):
    return f"<haproxy><enable/><ha_pools>{pools}</ha_pools><ha_backends>{listeners}</ha_backends></haproxy>"


SECTIONS = {
    "no section": ("", []),
    "empty section": ("<haproxy/>", []),
    "no lists": ("<haproxy><enable/></haproxy>", []),
    "short lists": ("<haproxy><ha_pools/><enable/><ha_backends /></haproxy>", []),
    "empty rows": (lists("<item/>", "<item></item>"), []),
    "one": (lists(hand_backend("a"), hand_frontend("a", "a")), ["a"]),
    "many": (
        lists(f"{hand_backend('b')}<item/>{hand_backend('a')}", hand_frontend("b", "b") + hand_frontend("a", "a", 81)),
        ["b", "a"],
    ),
}


@pytest.mark.parametrize("section", SECTIONS)
def test_lists_may_be_absent_empty_or_filled(repo, make_either, section):
    """New entries go last, and removing them leaves the others."""
    xml, names = SECTIONS[section]
    target = make_either(re.sub("<haproxy>.*</haproxy>", xml, EMPTY_FIREWALL, flags=re.DOTALL))
    repo.publish(site())
    repo.apply()
    assert (list(backends(target)), list(frontends(target))) == ([*names, "web"], [*names, "www"])
    repo.publish(declared())
    repo.apply("--allow-deletes")
    assert (list(backends(target)), list(frontends(target))) == (names, names)


def test_a_link_is_followed_and_the_mode_is_kept(repo, make_file, tmp_path):
    """A backup holds private keys, so it must not become readable to others."""
    target = make_file()
    real = target.config_path.rename(tmp_path / "real.xml")
    real.chmod(0o600)
    target.config_path.symlink_to(real)
    repo.publish(site())
    repo.apply()
    assert (target.config_path.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o600)
    assert "<name>web</name>" in real.read_text()


def test_a_file_that_changed_since_the_read_is_left_alone(make_file):
    """The other save is kept."""
    file = make_file()
    target = FileTarget(file.config_path)
    state = target.read()
    edit(file, "<hostname>fw", "<hostname>other")
    with pytest.raises(PfgitopsError, match="saved by someone else"):
        target.write(Transaction(state, state.config | {"new": "1"}, "", [], {}))
    assert file.config()["system"]["hostname"] == "other"


def test_an_accent_is_refused_only_where_it_cannot_be_stored(repo, make_target):
    """Up to 2.8 it fits only in a description; master stores it anywhere."""
    target = make_target()
    repo.publish(site(stats_realm="Café"))
    if getattr(target, "flavour", "") == "master":
        repo.apply()
        assert backends(target)["web"]["stats_realm"] == "Café"
    else:
        assert "haproxy/backends/web: stats_realm: holds an accented letter" in repo.run("apply", code=1).err
        assert target.config_path.read_text() == EMPTY_FIREWALL
    repo.publish(declared(pool("web"), frontend("www", "web", descr="Café & <l'été> ]]>")))
    repo.apply()
    assert frontends(target)["www"]["descr"].startswith("Café & <l'été> ]]>")


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        ("\ufeff", "utf-16-le"),
        ("\ufeff", "utf-16-be"),
        ("", "utf-16-le"),
        ("", "utf-16-be"),
        ("\ufeff", "utf-32-le"),
        ("\ufeff", "utf-32-be"),
    ],
)
def test_the_encoding_is_kept(repo, make_file, mark, encoding):
    """The result is the text that UTF-8 gives, saved as the file was, with a warning that pfSense needs UTF-8."""
    text = mark + LAYOUTS["crlf"].replace("?>", ' encoding="UTF-16"?>', 1).replace("note", "é😀")
    path = make_file(text).config_path
    repo.publish(site())
    repo.apply()
    expected = path.read_bytes().decode().encode(encoding)
    path.write_bytes(text.encode(encoding))
    assert "Save it as UTF-8 before pfSense restores it" in repo.apply().err
    assert path.read_bytes() == expected


def test_a_read_only_file_is_planned_but_not_replaced(repo, make_file):
    """Its folder's permissions would allow that."""
    path = make_file().config_path
    path.chmod(0o400)
    repo.publish(site())
    repo.run("plan", "--exit-code", code=3)
    assert "is read-only" in repo.run("apply", code=1).err
    assert path.read_text() == EMPTY_FIREWALL


@pytest.mark.parametrize("section", ["", "<installedpackages/>"])
def test_a_firewall_with_no_packages_gets_its_ledger(repo, make_file, section):
    """Host overrides need no package, and HAProxy's entries are refused."""
    target = make_file(re.sub("<installedpackages>.*</installedpackages>", section, EMPTY_FIREWALL, flags=re.DOTALL))
    commit_entries(repo, host("lb", "192.0.2.7"))
    repo.apply()
    assert held(target) == ["lb.example.com"]
    commit_entries(repo, host("lb", "192.0.2.7"), web(8080))
    assert "does not have the haproxy package" in refused(repo, code=1)
