"""Private clones of repositories in the shapes that users have."""

import hashlib

import pytest

from reproof.environments.checkout import git as repositories
from reproof.errors import Untestable, UsageError
from tests.packages import commit, contents, git


@pytest.fixture
def remote(tmp_path):
    """Five commits, whose a.py holds its number. The third is tagged."""
    folder = tmp_path / "remote"
    for number in range(5):
        commit(folder, f"step {number}", {"a.py": str(number)})
    git(folder, "tag", "-a", "-m", "release", "v2", "main~2")
    git(folder, "config", "uploadpack.allowFilter", "true")
    return folder


def clone_of(remote, *options):
    git(remote.parent, "clone", *options, remote.as_uri(), "own")
    return remote.parent / "own"


def checked_out(repository, revision, tmp_path):
    private = repositories.clone(repository, tmp_path / "private")
    repositories.check_out(private, repositories.commit_of(repository, revision, "--to").sha, repository)
    return private


SHAPES = {
    "whole": [],
    "shallow": ["--depth=3"],
    "blobless": ["--filter=blob:none"],
    "treeless": ["--filter=tree:0"],
    "shallow and blobless": ["--depth=3", "--filter=blob:none"],
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("in_worktree", [False, True], ids=["main tree", "worktree"])
def test_a_commit_that_only_a_remote_branch_has_is_checked_out(remote, tmp_path, shape, in_worktree):
    own = clone_of(remote, *SHAPES[shape])
    commit(remote, "later", {"a.py": "later"})
    git(own, "fetch")
    git(own, "worktree", "add", "--detach", tmp_path / "worktree")
    before = contents(own)
    private = checked_out(tmp_path / "worktree" if in_worktree else own, "origin/main", tmp_path)
    assert (private / "a.py").read_text() == "later"
    assert git(private, "describe").startswith("v2-3-")  # builds often take their version from this
    assert contents(own) == before


def test_a_commit_that_no_ref_has_is_checked_out(remote, tmp_path):
    own = clone_of(remote, "--depth=1")
    git(own, "fetch", "--depth=1", "--no-tags", "origin", "v2")
    assert (checked_out(own, "FETCH_HEAD", tmp_path) / "a.py").read_text() == "2"


def test_a_range_that_leaves_a_shallow_history_says_how_to_deepen_it(remote):
    own = clone_of(remote, "--depth=1")
    with pytest.raises(UsageError, match=r"--from: HEAD~3 .* shallow clone; run `git fetch --unshallow`"):
        repositories.commit_of(own, "HEAD~3", "--from")
    git(own, "fetch", "--depth=1", "origin", "tag", "v2")
    first, last = (repositories.commit_of(own, revision, "") for revision in ("v2", "origin/main"))
    with pytest.raises(UsageError, match="git fetch --unshallow"):
        repositories.line_between(own, first, last)


def test_a_submodule_that_has_since_been_removed_is_checked_out(remote, tmp_path):
    app = tmp_path / "app"
    commit(app, "start", {})
    git(app, "-c", "protocol.file.allow=always", "submodule", "add", remote, "vendor")
    commit(app, "add it", {})
    git(app, "rm", "vendor")
    commit(app, "remove it", {})
    assert (checked_out(app, "HEAD~", tmp_path) / "vendor/a.py").read_text() == "4"


def test_large_files_come_from_the_users_store(tmp_path):
    own = tmp_path / "own"
    oid = hashlib.sha256(b"weights").hexdigest()
    pointer = f"version lfs/spec/v1\noid sha256:{oid}\nsize 7\n"
    files = {".gitattributes": "*.bin filter=lfs", "lib/__init__.py": "", "lib/w.bin": pointer}
    sha = commit(own, "first", files | {"unused.bin": pointer.replace(oid, oid[::-1])})
    private = repositories.clone(own, tmp_path / "private")
    with pytest.raises(Untestable, match="git lfs fetch"):
        repositories.check_out(private, sha, own)
    store = own / ".git/lfs/objects" / oid[:2] / oid[2:4]
    store.mkdir(parents=True)
    (store / oid).write_text("weights")
    repositories.check_out(private, sha, own)
    assert (private / "lib/w.bin").read_text() == "weights"
