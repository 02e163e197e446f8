"""The rules of the output folder."""

import os

import pytest

from tests.objects import backend, declared, frontend, lookup

A, B = "haproxy/backends/a.xml", "haproxy/backends/b.xml"


def inode(repo, name):
    return (repo.path / "rendered" / name).stat().st_ino


def test_only_what_changed_is_touched(repo):
    """An unchanged file is not rewritten, and a stale one goes along with its emptied folder."""
    repo.render(declared(backend("a"), backend("b"), frontend("c")))
    before = inode(repo, A)
    result = repo.render(declared(backend("a"), backend("b", balance="uri")))
    assert result.out.splitlines() == [
        f"~ rendered/{B}",
        "- rendered/haproxy/frontends/c.xml",
        "2 fragments in rendered: 1 file written, 1 removed.",
    ]
    assert inode(repo, A) == before
    assert not (repo.path / "rendered/haproxy/frontends").exists()


def test_check_writes_nothing(repo):
    """It exits with 3 for a missing, changed or stale fragment, and otherwise with 0."""
    repo.render(declared(backend("a")), flags=["--check"], code=3)
    assert not (repo.path / "rendered").exists()
    repo.render(declared(backend("a")))
    before = repo.files()
    assert "up to date" in repo.run("render", "--check").out
    assert f"~ rendered/{A}" in repo.render(declared(backend("a", balance="uri")), flags=["--check"], code=3).out
    assert f"- rendered/{A}" in repo.render(declared(), flags=["--check"], code=3).out
    assert repo.files() == before


def test_a_checkout_with_autocrlf_is_up_to_date(repo):
    """Line ends are no difference."""
    repo.render(declared(backend("a", advanced_backend="one\ntwo\n")))
    for path in repo.path.glob("[!.]*/**/*.*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "up to date" in repo.run("render", "--check").out


def test_files_of_others_are_left_alone(repo):
    """A README and dotfiles are passed over, and any other file is pointed out."""
    repo.write("rendered/.gitkeep", b"")
    repo.render(declared(backend("a")))
    for name in ("README.md", B):
        repo.write(f"rendered/{name}", "mine")
    assert (
        repo.render(declared()).err
        == f"warning: rendered/{B}: was not rendered, so it is left alone, but `sync` refuses a commit that has it. "
        "Move it out of this folder.\n"
    )
    assert set(repo.files()) == {".gitkeep", "README.md", B, "pfgitops.json"}


def test_a_folder_that_is_not_ours_is_refused(repo):
    """That is said before anything in the folder is read or found fault with."""
    repo.write("rendered/docs/notes.txt", "mine")
    (repo.path / "rendered/link").symlink_to("docs")
    assert "holds docs/notes.txt but no pfgitops.json" in repo.render(declared(), code=1).err


def test_a_link_cannot_lead_a_write_outside(repo, tmp_path):
    """A link in the folder stops the render."""
    repo.render(declared())
    (tmp_path / "outside").mkdir()
    (repo.path / "rendered/haproxy").symlink_to(tmp_path / "outside")
    assert "is a link" in repo.render(declared(backend("a")), code=1).err
    assert not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("rendered", "a", "is a file"),
        ("rendered/pfgitops.json", "{", "is not valid JSON"),
        ("rendered/pfgitops.json", "[]", "names no valid owner"),
        ("rendered/pfgitops.json", '{"owner": "a", "format": 2}', "Upgrade pfgitops"),
    ],
)
def test_a_damaged_folder_is_refused(repo, name, text, expected):
    """It is not overwritten."""
    repo.write(name, text)
    assert expected in repo.render(declared(), code=1).err
    assert repo.read(name) == text


def test_a_failure_leaves_the_folder_untouched(repo):
    """Neither bad input nor a file that cannot be written changes, adds or removes any other."""
    repo.render(declared(backend("a"), backend("stale")))
    (repo.path / "rendered/haproxy/frontends/c.xml").mkdir(parents=True)
    before = repo.files()
    repo.render(declared(backend("a", lookup("apps/absent"))), code=1)
    result = repo.render(declared(backend("a", balance="uri"), backend("b"), frontend("c")), code=1)
    assert "c.xml: cannot be written: it is a folder" in result.err
    assert repo.files() == before


def test_the_snapshot_is_written_through_a_link_but_never_over_a_special_file(repo):
    """A link stays a link, and a pipe stays a pipe."""
    dump = repo.write("dump.yaml", declared())
    (repo.path / "link.yaml").symlink_to("real.yaml")
    repo.run("snapshot", "-f", dump, "-o", "link.yaml")
    assert "kind: ConfigMap" in repo.read("real.yaml")
    os.mkfifo(repo.path / "pipe")
    assert "not a regular file" in repo.run("snapshot", "-f", dump, "-o", "pipe", code=1).err
