"""HAProxy's global settings. Each field is an entry of its own, so the others stay the administrator's."""

from collections.abc import Iterator

from renderer.errors import Where
from renderer.pfsense.changes import Change
from renderer.pfsense.fields import Field, Flag, Number, Select
from renderer.pfsense.findings import Sentence
from renderer.pfsense.kinds import Kind, by_name
from renderer.pfsense.records import Definition
from renderer.pfsense.storage import SectionFields
from renderer.shapes import Record

SETTING_FIELDS = {
    "enable": Flag(doc="Switch HAProxy on."),
    "maxconn": Number(
        low=1, strict=True, pattern="[1-9][0-9]*", expected="a whole number from 1", doc="The most connections at once."
    ),
}


def _check(setting: Record, where: Where) -> None:
    known = len(where.problems)
    if SETTING_FIELDS[setting["name"]].read(setting["value"], where) is None and len(where.problems) == known:
        where.error("cannot be held switched off. Leave it out: removing `enable: true` switches HAProxy off.")


def _describe(change: Change) -> Iterator[Sentence]:
    old, new = change.before.get("value"), change.after.get("value")
    if change.key == "enable":
        yield "entry", f"HAProxy is switched {'on' if new else 'off'}, with every frontend, hand-made ones too"
    elif not new:
        yield "entry", "HAProxy's {} is left unset, not {}, so its default applies", change.key, str(old)
    elif old:
        yield "entry", "HAProxy's {} is now {}, not {}", change.key, new, old
    else:
        yield "entry", "HAProxy's {} is now {}", change.key, new


def _risks(change: Change) -> Iterator[Sentence]:
    if change.key == "enable":
        yield "listener", "starts the listeners of every active frontend"


def guard_switching_off(change: Change) -> Iterator[str]:
    """Switching HAProxy off stops more than this owner's entries."""
    if change.kind is SETTING and (change.action, change.key) == ("remove", "enable"):
        yield f"switch HAProxy off, for hand-made frontends too (`pfgitops release {change.name}` leaves it on)"


SETTING = Kind(
    folder="haproxy/settings",
    noun="HAProxy setting",
    path=("installedpackages", "haproxy"),
    storage=SectionFields(tuple(SETTING_FIELDS), flags=("enable",)),
    fields=Definition({"name": Select(tuple(SETTING_FIELDS), required=True), "value": Field(required=True)}),
    key=by_name,
    check=_check,
    describe=_describe,
    described_fields=("value",),
    risks=_risks,
)
