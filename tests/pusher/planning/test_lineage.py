"""A renamed owner and a stale branch are refused; the usual ways of working with git are not."""

import shutil

import pytest

from renderer.pusher.ledger import read_ledger
from tests.objects import backend, declared
from tests.pusher.samples import backends, held, pool, port_of, refused
from tests.support import Repo

PROD = {"controller-id": "prod"}


def pools(*names, **ports):
    return declared(*map(pool, names), *(pool(name, port) for name, port in ports.items()))


@pytest.fixture
def target(repo, make_file):
    """A file on which `demo` has applied the backend `web` from main."""
    target = make_file()
    repo.publish(pools("web"))
    repo.apply()
    return target


def test_a_renamed_owner_is_refused_until_it_takes_over(repo, target):
    """A plan says so before the rename is committed, too."""
    repo.render(pools("api"), settings=PROD)
    assert "use --take-over demo" in repo.run("plan", code=4).err
    repo.commit()
    assert "this folder belonged to the owner 'demo'" in refused(repo, code=4)
    repo.apply("--take-over", "demo", "--allow-deletes")
    assert (list(backends(target)), list(read_ledger(target.config()))) == (["api"], ["prod"])


def test_an_old_owner_with_no_entries_strands_nothing(repo, target):
    """It is still in the ledger, for its commit."""
    repo.run("release", "haproxy/backends/web")
    repo.publish(pools("api"), settings=PROD)
    assert not repo.apply().err
    assert (held(target), held(target, "prod")) == ([], ["api"])


def test_a_copied_folder_is_another_cluster(repo, target):
    """Both go on applying, whichever of them keeps the first folder's name."""
    shutil.copytree(repo.path / "rendered", repo.path / "moved")
    repo.publish(pools("api"), settings=PROD)
    assert not repo.apply().err
    repo.publish(pools(web=9090), settings={"output": "moved"})
    assert not repo.apply().err
    assert (port_of(target), held(target, "prod")) == (9090, ["api"])


@pytest.mark.usefixtures("target")
def test_moving_and_renaming_at_once_warns_once(repo):
    """The old owner may as well have moved to another repository."""
    shutil.rmtree(repo.path / "rendered")
    repo.publish(pools("api"), settings=PROD | {"output": "moved"})
    assert "use --take-over demo" in repo.apply().err
    repo.publish(pools(api=9090), settings=PROD | {"output": "moved"})
    assert not repo.apply().err


def test_two_clusters_on_two_branches_share_a_folder(repo, target):
    """Only the first apply warns, and merging one branch into the other does not look like a rename."""
    repo.git("branch", "prod")
    repo.publish(pools(web=9090))
    repo.apply()
    repo.git("checkout", "-q", "prod")
    repo.publish(pools("api"), settings=PROD)
    assert "If demo was renamed to prod" in repo.apply().err
    repo.git("merge", "-q", "--no-edit", "--strategy=ours", "main")
    repo.publish(pools(api=9091), settings=PROD)
    assert not repo.apply().err
    assert (port_of(target), port_of(target, "api")) == (9090, 9091)


@pytest.mark.parametrize(
    ("applied", "stale", "undone"),
    [
        (pools("web", "blog"), pools("web", "wiki"), "blog"),
        (declared(), pools("web", "wiki"), "web"),
        (pools(web=9090), pools("web", "wiki"), "web"),
        (pools(web=9090), declared(pool("web", balance="roundrobin")), "web"),
    ],
    ids=["added", "deleted", "changed", "changed-on-both"],
)
@pytest.mark.usefixtures("target")
def test_a_stale_branch_is_refused(repo, applied, stale, undone):
    """Its commit is the newer one, so time cannot tell."""
    repo.git("branch", "stale")
    repo.publish(applied)
    repo.apply("--allow-deletes")
    repo.git("checkout", "-q", "stale")
    repo.publish(stale)
    assert f"would undo its changes to haproxy/backends/{undone}" in refused(repo, "--allow-deletes", code=4)
    repo.apply("--allow-deletes", "--allow-older")


def test_a_stale_branch_is_refused_under_a_new_name_too(repo, target):
    """The new owner has no last commit, so that of the owner that it takes over counts."""
    repo.git("branch", "stale")
    repo.publish(pools(web=9090))
    repo.apply()
    repo.git("checkout", "-q", "stale")
    repo.publish(pools("web"), settings=PROD)
    assert "would undo its changes to haproxy/backends/web." in refused(repo, "--take-over", "demo", code=4)
    assert port_of(target) == 9090


@pytest.mark.parametrize("scope", [("--only", "unbound"), ("--skip", "haproxy/backends/web")])
def test_applying_part_of_a_stale_branch_keeps_the_rest_guarded(repo, target, scope):
    """The entry that was left out still has main's change, which the whole branch would undo."""
    repo.git("branch", "stale")
    repo.publish(pools(web=9090))
    repo.apply()
    repo.git("checkout", "-q", "stale")
    repo.publish(declared(pool("web"), {"type": "dns-host", "hostname": "a.example.com", "addresses": ["192.0.2.7"]}))
    assert "1 to add" in repo.apply(*scope).out
    assert "would undo its changes to haproxy/backends/web." in refused(repo, code=4)
    assert port_of(target) == 9090


@pytest.mark.usefixtures("target")
def test_a_stale_branch_is_refused_after_main_moved_the_folder(repo):
    """The marker files say which folder is the owner's in each commit."""
    repo.git("branch", "stale")
    shutil.rmtree(repo.path / "rendered")
    repo.publish(pools(web=9090), settings={"output": "moved"})
    repo.apply()
    repo.git("checkout", "-q", "stale")
    repo.publish(pools("web", "wiki"))
    assert "would undo its changes to haproxy/backends/web." in refused(repo, code=4)


@pytest.mark.parametrize("way", [("merge", "--squash", "topic"), ("cherry-pick", "-n", "topic")])
def test_a_squashed_or_rebased_change_can_be_changed_again(repo, target, way):
    """Even undoing it is fine once the branch has had it, and so is deleting the topic branch."""
    repo.git("checkout", "-qb", "topic")
    repo.publish(pools("blog", web=9090))
    repo.apply()
    repo.git("checkout", "-q", "main")
    repo.git(*way)
    repo.commit("Squashed")
    repo.git("branch", "-D", "topic")
    assert repo.apply().out == "No changes.\n"
    repo.publish(pools("web"))
    repo.apply()
    assert (list(backends(target)), port_of(target)) == (["web"], 8080)


def test_a_squash_merge_may_join_two_changes_to_one_entry(repo, target):
    """The applied version of the fragment is then in no commit of main."""
    repo.git("checkout", "-qb", "topic")
    repo.publish(pools(web=9090))
    repo.apply()
    repo.git("checkout", "-q", "main")
    repo.publish(declared(backend("web", "192.0.2.10:8080", "192.0.2.11:81", check_type="none")))
    repo.publish(declared(backend("web", "192.0.2.10:9090", "192.0.2.11:81", check_type="none")))
    repo.apply()
    assert len(backends(target)["web"]["ha_servers"]["item"]) == 2


def test_a_branch_may_go_on_between_its_apply_and_its_squash_merge(repo, target):
    """What main took in is a later version of the applied one."""
    repo.git("checkout", "-qb", "topic")
    repo.publish(pools(web=9090))
    repo.apply()
    repo.publish(pools(web=9091))
    repo.git("checkout", "-q", "main")
    repo.git("merge", "--squash", "topic")
    repo.commit("Squashed")
    repo.apply()
    assert port_of(target) == 9091


def test_a_shallow_clone_applies_a_newer_commit(repo, target, tmp_path):
    """It may even hold the last commit, with the history between the two cut off."""
    repo.git("branch", "applied")
    repo.publish(pools(web=9090))
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", repo.path.as_uri(), str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    clone.target = target
    clone.apply()
    assert port_of(target) == 9090
