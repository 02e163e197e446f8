"""The undo that Python computes, carried out by the real PHP on configs that others have saved since."""

import json
import random
import subprocess
from importlib.resources import files

import pytest

from renderer.pfsense import tree
from renderer.pusher.ledger import EntryDigest, OwnerLedger, write_ledger
from renderer.pusher.targets.undo import undo
from tests.lab.programs import require

RUNNER = """
require $argv[1];
require dirname($argv[1]) . '/tabs.php';
foreach (json_decode(stream_get_contents(STDIN), true) as [$config, $undo]) {
    $kept = [];
    echo json_encode([$undo ? pfgitops_undone($config, $undo, $kept) : $config, $kept]), "\n";
}
"""


def undone(*cases):
    """For each (before, after, saved since): the config once undone, and what was kept."""
    script = files("renderer.pusher.targets.live") / "php" / "undo.php"
    data = json.dumps([[tree.as_reloaded(saved), undo(before, after)] for before, after, saved in cases])
    command = [require("php"), "-ddisplay_errors=1", "-r", RUNNER, str(script)]
    lines = subprocess.run(command, input=data, text=True, capture_output=True, check=True).stdout.splitlines()
    return [tuple(json.loads(line)) for line in lines]


def host(name, ip="192.0.2.1", *aliases):
    items = [{"host": alias, "domain": "example.com"} for alias in aliases]
    return {"host": name, "domain": "example.com", "ip": ip, "aliases": {"item": items} if items else ""}


def config(*hosts, commit="", others=None):
    """These host overrides. With a commit, those whose names are in upper case are in our ledger."""
    result = {"dnsmasq": {"enable": "", "hosts": [host(row) if isinstance(row, str) else row for row in hosts]}}
    ours = [f"{row['host'].lower()}.example.com" for row in result["dnsmasq"]["hosts"] if row["host"].isupper()]
    ledger = {"demo": OwnerLedger(commit, 0, {("dnsmasq/hosts", key): EntryDigest(commit) for key in ours})}
    if commit or others:
        write_ledger(result, (ledger if commit else {}) | (others or {}))
    return tree.as_reloaded(result)


def test_any_change_is_undone_exactly_and_only_once():
    """Rows are added, removed, changed and moved, with namesakes and nested entries; undoing again changes nothing."""
    chance = random.Random(1)

    def any_config(commit):
        def any_host():
            ip = chance.choice(["192.0.2.1", "192.0.2.2", "2001:db8::1"])
            return host(chance.choice("ABCDEFGHé"), ip, *chance.sample("xyz", chance.randrange(3)))

        rows = {(row["host"], ":" in row["ip"]): row for row in (any_host() for _ in range(chance.randrange(7)))}
        return config(*rows.values(), commit=commit)

    pairs = [(any_config(chance.choice(["", "1"])), any_config("2")) for _ in range(400)]
    expected = [(before, []) for before, _ in pairs]
    assert undone(*((before, after, after) for before, after in pairs)) == expected
    assert undone(*((before, after, before) for before, after in pairs)) == expected


@pytest.mark.parametrize(
    ("before", "after", "saved", "expected"),
    [
        ("aBc", "ac", "nac", "naBc"),
        ("abCd", "abd", "ad", "aCd"),
        ("ab", "abC", "Cbna", "bna"),
        ("AhB", "BhA", "nBhA", "AnhB"),
        ("aBBc", "aBc", "aBcn", "aBBcn"),
    ],
)
def test_our_rows_return_to_their_places_among_those_that_remain(before, after, saved, expected):
    """Others' rows keep the order that they were saved in."""
    [(result, kept)] = undone((config(*before, commit="1"), config(*after, commit="2"), config(*saved, commit="2")))
    assert ("".join(row["host"] for row in result["dnsmasq"]["hosts"]), kept) == (expected, [])


def test_an_alias_made_by_hand_under_our_host_is_kept():
    """A host that we added cannot go without it, so that stays too."""
    before, after = config(host("A", "192.0.2.1", "x")), config(host("A", "192.0.2.2", "y"), "B")
    saved = config(host("A", "192.0.2.2", "y", "hand"), host("B", "192.0.2.1", "made"))
    [(result, kept)] = undone((before, after, saved))
    assert result == config(host("A", "192.0.2.1", "x", "hand"), host("B", "192.0.2.1", "made"))
    assert len(kept) == 1


def test_a_removed_entry_is_not_put_back_beside_a_new_one_of_its_name():
    """Someone made it by hand meanwhile."""
    saved = config(host("A") | {"descr": "by hand"})
    [(result, kept)] = undone((config("A"), config(), saved))
    assert (result, len(kept)) == (saved, 1)


def test_the_ledger_that_we_began_stays_for_another_owner():
    """It keeps its version, or it could not be read."""
    others = {"other": OwnerLedger("9")}
    after = config("A", commit="1")
    saved = config("A", commit="1", others=others)
    assert undone((config(), after, saved)) == [(config(others=others), [])]
