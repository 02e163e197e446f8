"""The assertions as they travel with the fragments. A pusher that does not know the file refuses the folder."""

from collections.abc import Mapping, Sequence

from renderer.errors import Problems, Where
from renderer.exposure.assertions import ASSERTIONS, Assertion
from renderer.fragments import layout


def assertions_file(owner: str, assertions: Sequence[Assertion]) -> dict[str, bytes]:
    """The file by its path; nothing if there are no assertions."""
    content = {"format": layout.FORMAT, "owner": owner, "assert": [assertion.record() for assertion in assertions]}
    return {layout.ASSERTIONS: layout.json_file(content)} if assertions else {}


def read_assertions(files: Mapping[str, bytes], folder: str, problems: Problems) -> tuple[Assertion, ...]:
    """The assertions among a folder's files, validated as the settings were."""
    if layout.ASSERTIONS not in files:
        return ()
    where = Where(problems, f"{folder}/{layout.ASSERTIONS}")
    items = layout.read_json_file(files[layout.ASSERTIONS], where.file).get("assert")
    if not (isinstance(items, list) and items and all(items)):
        where.error("has no list of assertions under `assert`. Run `pfgitops render` again.")
        return ()
    return tuple(ASSERTIONS.read(items, where.at("assert")))
