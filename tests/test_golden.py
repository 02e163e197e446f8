"""One small case for each behaviour, in `fixtures/golden/`.

A case is a folder with `cluster.yaml`, and perhaps `pfgitops.yaml` and `flags` (more flags for `render`).
`pytest tests/test_golden.py -k NAME --force-regen` writes its `expected.txt`.
"""

import pytest

from renderer.fragments import layout
from renderer.fragments.folder import read_folder
from renderer.fragments.reader import read_fragments
from tests.support import FIXTURES

CASES = sorted(path.parent.name for path in (FIXTURES / "golden").glob("*/cluster.yaml"))


@pytest.mark.parametrize("case", CASES)
def test_golden(case, repo, file_regression):
    """A case gives its recorded result, and its fragments read back and come again from its own snapshot."""
    repo.copy(f"golden/{case}")
    flags = repo.read("flags").split() if (repo.path / "flags").exists() else []

    result = repo.run("render", "-f", "cluster.yaml", "-o", "rendered", *flags, code=None)

    files = repo.files()
    fragments = {path: text for path, text in files.items() if path != layout.MARKER}
    parts = [f"exit {result.code}\n", result.err, *(f"\n==> {path} <==\n{text}" for path, text in fragments.items())]
    file_regression.check("".join(parts), fullpath=FIXTURES / "golden" / case / "expected.txt", encoding="utf-8")
    if result.code:
        assert not files
        return

    entries = read_fragments(read_folder(repo.path / "rendered"), "rendered").entries
    assert {f"{name}.xml" for name in entries} == {path for path in fragments if path.endswith(".xml")}

    # A snapshot renders cleanly, even one that took --keep-going to make.
    repo.run("snapshot", "-f", "cluster.yaml", "-o", "snapshot.yaml", *(f for f in flags if f == "--keep-going"))
    repo.run("render", "-f", "snapshot.yaml", "-o", "again", *(f for f in flags if f != "--keep-going"))
    assert repo.files("again") == files
