"""The ledger inside config.xml: which entries each owner holds, and what they were when last applied."""

import hashlib
import hmac
import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from renderer.errors import PfgitopsError
from renderer.pfsense import tree
from renderer.pfsense.fields import SecretText
from renderer.pfsense.records import Normalized
from renderer.shapes import Record

LEDGER_PATH = ("installedpackages", "pfgitops")
VERSION = "1"

# An entry, by its kind's folder and its key.
LedgerKey = tuple[str, str]


@dataclass(frozen=True, slots=True)
class EntryDigest:
    """Digests of a normalized entry.

    `public` covers all but its secret fields. `secret` is `salt:digest` of those, and is never shown.
    """

    public: str
    secret: str = field(default="", repr=False)

    @classmethod
    def of(cls, normalized: Normalized, salt: str = "") -> "EntryDigest":
        secret_values: list[str] = []
        public = json.dumps(without_secrets(normalized, secret_values))
        digest = hashlib.sha256(public.encode()).hexdigest()[:20]
        if not secret_values:
            return cls(digest)
        salt = salt or secrets.token_hex(8)
        return cls(
            digest, f"{salt}:{hmac.new(salt.encode(), json.dumps(secret_values).encode(), 'sha256').hexdigest()[:32]}"
        )

    def matches(self, normalized: Normalized) -> bool:
        """Whether the entry is as it was when this digest was made."""
        return self == EntryDigest.of(normalized, self.secret.partition(":")[0])


def without_secrets(value: Any, secret_values: list[str]) -> Any:
    """A normalized record with sorted keys, and a placeholder for each secret, which goes into `secret_values`."""
    if isinstance(value, SecretText):
        secret_values.append(value)
        return "(secret)"
    if isinstance(value, dict):
        items = sorted(value.items())
        return {key: item if type(item) is str else without_secrets(item, secret_values) for key, item in items}
    return [without_secrets(item, secret_values) for item in value] if isinstance(value, list) else value


@dataclass
class OwnerLedger:
    """One owner's part of the ledger, by kind's folder and key. Entries of kinds that this release lacks are kept."""

    commit: str = ""
    time: int = 0
    entries: dict[LedgerKey, EntryDigest] = field(default_factory=dict)


Ledger = dict[str, OwnerLedger]


def read_ledger(config: Record) -> Ledger:
    """Read each owner's part of the ledger."""
    section = tree.get(config, *LEDGER_PATH)
    if section and tree.text(section, "version") != VERSION:
        found = tree.text(section, "version")
        raise PfgitopsError(
            f"the firewall's ledger has version {found!r}; this pfgitops reads {VERSION}. Upgrade pfgitops."
        )
    return {tree.text(item, "owner"): _read_owner(item) for item in tree.rows(section, "item")}


def _read_owner(item: Record) -> OwnerLedger:
    time = tree.text(item, "time")
    entries = {
        (tree.text(row, "kind"), tree.text(row, "name")): EntryDigest(
            tree.text(row, "digest"), tree.text(row, "secret")
        )
        for row in tree.rows(item, "row")
    }
    return OwnerLedger(tree.text(item, "commit"), int(time) if time.isdecimal() else 0, entries)


def write_ledger(config: Record, ledger: Ledger) -> None:
    """Put the ledger into a config. An owner with no entries stays, so that its commit is remembered.

    An older pusher drops any other field for all owners, so new facts belong in the history.
    """
    tree.make_list(config, *LEDGER_PATH, "item")
    if not ledger:
        del config[LEDGER_PATH[0]][LEDGER_PATH[1]]
        return
    items = [_item(owner, ledger[owner]) for owner in sorted(ledger)]
    config[LEDGER_PATH[0]][LEDGER_PATH[1]] = {"version": VERSION, "item": items}


def _item(owner: str, owner_ledger: OwnerLedger) -> Record:
    rows = [
        {"kind": kind, "name": key, "digest": digest.public} | ({"secret": digest.secret} if digest.secret else {})
        for (kind, key), digest in sorted(owner_ledger.entries.items(), key=lambda entry: entry[0])
    ]
    return {"owner": owner, "commit": owner_ledger.commit, "time": str(owner_ledger.time)} | (
        {"row": rows} if rows else {}
    )
