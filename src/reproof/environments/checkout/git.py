"""Reads a user's repository, and works only in private clones of it."""

import contextlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from reproof.errors import Untestable, UsageError
from reproof.protocol.obstacles import Obstacle
from reproof.repro.credentials import redact

_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")  # set when git itself calls us
# Git LFS stays out of a checkout: it would download every large file of every commit.
_NO_LFS = ("filter.lfs.process=", "filter.lfs.smudge=", "filter.lfs.clean=", "filter.lfs.required=false")
_LFS_POINTER = re.compile(rb"version \S+\s+(?:ext-.*\s+)*oid sha256:(?P<oid>\w{64})\s")
_LARGEST_LFS_POINTER = 1024  # bytes
# The settings with which a private clone can fetch for itself what a partial clone lacks.
_FOR_FETCHING = r"^(remote\..*\.(url|promisor|partialclonefilter)|(credential|http|url|lfs)\..*|core\.sshcommand)$"
_SUBMODULE_MODE = "160000"
_DEEPEN = "run `git fetch --unshallow` there, or `git fetch --deepen=N`"


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    date: str
    subject: str


def git(folder: Path, *words: str | Path, settings: tuple[str, ...] = (), codes: tuple[int, ...] = (0,)) -> str:
    """What the command prints. Raises `UsageError` where it exits with none of the `codes`."""
    if not shutil.which("git"):
        raise UsageError(f"{folder}: reading a repository needs git; install it")
    command: list[str | Path] = ["git", "--no-optional-locks"]
    for setting in (f"core.hooksPath={os.devnull}", "core.fsmonitor=", *settings):
        command += ["-c", setting]
    variables = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
    variables["GIT_DEFAULT_REF_FORMAT"] = "files"  # `_share` writes a new repository's refs as one file
    done = subprocess.run(
        [*command, "-C", folder, *words], env=variables, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode not in codes:
        raise UsageError(f"{folder}: git {words[0]}: {_complaint(done.stderr)}")
    return os.fsdecode(done.stdout)


def commit_of(repository: Path, revision: str, flag: str) -> Commit:
    is_shallow = _is_shallow(repository)  # this also refuses a folder that is no repository
    try:
        sha = _answer(repository, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except UsageError:
        if is_shallow:
            raise UsageError(
                f"{flag}: {revision} is not in {repository}, which is a shallow clone; {_DEEPEN}"
            ) from None
        raise UsageError(f"{flag}: {revision} is not a revision of {repository}; see `git log` there") from None
    return _log(repository, "-1", sha)[0]


def line_between(repository: Path, first: Commit, last: Commit) -> list[Commit]:
    """From `first` to `last`, each the parent of the next: the first parent, wherever that leads to `first`."""
    between = _log(repository, "--ancestry-path", f"{first.sha}..{last.sha}")
    commits = {commit.sha: commit for commit in between}
    if last.sha not in commits:
        raise _not_an_ancestor(repository, first, last)
    commits[first.sha] = first
    line = [last]
    while line[-1].sha != first.sha:
        parent = next(sha for sha in line[-1].parents if sha in commits)
        line.append(commits[parent])
    return line[::-1]


def clone(repository: Path, destination: Path) -> Path:
    """Clone with shared objects and no checkout. Gives the clone's folder that corresponds to `repository`."""
    _share(_git_folder(repository, "--git-dir"), _top(repository), destination)
    return destination / _answer(repository, "rev-parse", "--show-prefix")


def check_out(private_clone: Path, sha: str, repository: Path) -> None:
    """With the submodules of that commit, whose objects come from the user's `repository`."""
    for folder in _submodules(private_clone):
        shutil.rmtree(private_clone / folder, ignore_errors=True)
    git(private_clone, "checkout", "--quiet", "--force", "--detach", sha, settings=_NO_LFS)
    top = _top(repository)
    _fill_large_files(private_clone, top)
    for folder, commit in _submodules(private_clone).items():
        _check_out_submodule(private_clone, folder, commit, top)


def _answer(folder: Path, *words: str | Path) -> str:
    """Of a command that prints one line."""
    return git(folder, *words).rstrip("\n")


def _fields(folder: Path, *words: str | Path) -> list[str]:
    """Of a command that was given -z."""
    return git(folder, *words).split("\0")[:-1]


def _complaint(stderr: bytes) -> str:
    lines = [line.strip().removeprefix("fatal: ") for line in stderr.decode(errors="replace").splitlines()]
    distinct = list(dict.fromkeys(filter(None, lines)))
    return redact("; ".join(distinct[-8:]))


def _top(repository: Path) -> Path:
    return Path(_answer(repository, "rev-parse", "--show-toplevel"))


def _git_folder(repository: Path, which: str) -> Path:
    """`which` is --git-dir, or --git-common-dir for the one that all of a repository's worktrees share."""
    return (repository / _answer(repository, "rev-parse", which)).resolve()


def _is_shallow(repository: Path) -> bool:
    return _answer(repository, "rev-parse", "--is-shallow-repository") == "true"


def _not_an_ancestor(repository: Path, first: Commit, last: Commit) -> UsageError:
    is_reversed = not _answer(repository, "rev-list", "-1", f"{first.sha}..{last.sha}")
    if _is_shallow(repository) and not is_reversed:
        return UsageError(f"--from: the shallow clone has no path from {first.sha[:10]} to {last.sha[:10]}; {_DEEPEN}")
    return UsageError(f"--from: {first.sha[:10]} is not an ancestor of {last.sha[:10]}; give the older commit first")


def _log(repository: Path, *words: str) -> list[Commit]:
    commits = []
    for row in git(repository, "rev-list", "--format=%H%x00%P%x00%cI%x00%s", *words, "--").split("\n"):
        if "\0" in row:
            sha, parents, date, subject = row.split("\0")
            commits.append(Commit(sha, tuple(parents.split()), date, subject))
    return commits


def _share(git_folder: Path, work_tree: Path, destination: Path) -> None:
    """Make a repository that borrows all the objects of another, and has its refs.

    `git clone --shared` does not do: from a shallow clone it takes only what the local branches reach.
    """

    def ask(*words: str) -> str:
        # With the work tree given, git does not mind that a removed submodule's own is gone.
        return _answer(git_folder, f"--git-dir={git_folder}", f"--work-tree={git_folder}", *words)

    common_folder = (git_folder / ask("rev-parse", "--git-common-dir")).resolve()
    destination.mkdir(parents=True, exist_ok=True)
    git(destination, "init", "--quiet", "--template=", f"--object-format={ask('rev-parse', '--show-object-format')}")
    private = destination / ".git"
    (private / "objects/info/alternates").write_bytes(bytes(common_folder / "objects") + b"\n")
    if (common_folder / "shallow").exists():
        shutil.copyfile(common_folder / "shallow", private / "shallow")
    if refs := ask("for-each-ref", "--format=%(objectname) %(refname)"):
        (private / "packed-refs").write_bytes(os.fsencode(refs + "\n"))
    try:
        head = f"ref: {ask('symbolic-ref', 'HEAD')}"
    except UsageError:  # it is detached
        head = ask("rev-parse", "HEAD")
    (private / "HEAD").write_bytes(os.fsencode(head + "\n"))

    for key, value in _settings_in(common_folder / "config", _FOR_FETCHING):
        if key.endswith(".url") and value.startswith("."):
            value = str(work_tree / value)
        if key != "lfs.storage":
            git(destination, "config", "--add", key, value or "true")


def _settings_in(file: Path, pattern: str) -> list[tuple[str, str]]:
    """The keys and values in one of git's files of settings."""
    try:
        entries = _fields(Path(file.anchor), "config", "-z", "--file", file, "--get-regexp", pattern)
    except UsageError:  # there are none
        return []
    parts = [entry.partition("\n") for entry in entries]
    return [(key, value) for key, _, value in parts]


def _is_in_package(clone: Path, path: str) -> bool:
    return any((clone / parent / "__init__.py").exists() for parent in Path(path).parents)


def _submodules(clone: Path) -> dict[str, str]:
    """The commit of each, by its folder."""
    commits = {}
    for entry in _fields(clone, "ls-files", "-z", "--stage"):
        facts, _, path = entry.partition("\t")
        mode, sha, _ = facts.split()
        if mode == _SUBMODULE_MODE:
            commits[path] = sha
    return commits


def _check_out_submodule(clone: Path, folder: str, commit: str, top: Path) -> None:
    git_folder = _git_folder_of_submodule(clone, folder, top)
    if git_folder is None:
        if _is_in_package(clone, folder):
            raise Untestable(
                f"the submodule {folder} is not in {top.name}; run `git submodule update --init` there",
                Obstacle.BAD_CHECKOUT,
            )
        return
    _share(git_folder, top / folder, clone / folder)
    try:
        git(clone / folder, "cat-file", "-e", commit)
    except UsageError:
        raise Untestable(
            f"the submodule {folder} lacks its commit {commit[:10]}; run `git fetch` there", Obstacle.BAD_CHECKOUT
        ) from None
    is_checked_out = (top / folder / ".git").exists()
    check_out(clone / folder, commit, top / folder if is_checked_out else top)


def _git_folder_of_submodule(clone: Path, folder: str, top: Path) -> Path | None:
    if (top / folder / ".git").exists():
        return _git_folder(top / folder, "--git-dir")
    # A submodule's repository stays under .git/modules after it has been moved or removed.
    for key, path in _settings_in(clone.absolute() / ".gitmodules", r"\.path$"):
        name = key.removeprefix("submodule.").removesuffix(".path")
        kept = _git_folder(top, "--git-common-dir") / "modules" / name
        if path == folder and kept.exists():
            return kept
    return None


def _fill_large_files(clone: Path, top: Path) -> None:
    """Put in the Git LFS files that the user has. Of the others, only those inside a package are fetched."""
    paths = _fields(clone, "ls-files", "-z", ":(top,attr:filter=lfs)")
    if not paths:
        return
    git_folders = [_git_folder(top, "--git-common-dir"), _git_folder(clone, "--git-dir")]
    for path in paths:
        oid = _lfs_oid(clone / path)
        if oid is None:
            continue
        places = [folder / "lfs/objects" / oid[:2] / oid[2:4] / oid for folder in git_folders]
        is_needed = _is_in_package(clone, path)
        if is_needed and not any(place.exists() for place in places):
            _fetch_large_file(clone, path)
        content = next((place for place in places if place.exists()), None)
        if content:
            shutil.copyfile(content, clone / path)
        elif is_needed:
            raise Untestable(
                f"Git LFS has not got {path} of this commit; run `git lfs fetch --all` in {top.name}",
                Obstacle.BAD_CHECKOUT,
            )


def _lfs_oid(file: Path) -> str | None:
    """None where the file is no pointer."""
    if file.is_symlink() or file.stat().st_size > _LARGEST_LFS_POINTER:
        return None
    pointer = _LFS_POINTER.match(file.read_bytes())
    return pointer["oid"].decode() if pointer else None


def _fetch_large_file(clone: Path, path: str) -> None:
    with contextlib.suppress(UsageError):  # the caller says what is missing
        from_the_top = _fields(clone, "ls-files", "-z", "--full-name", "--", f":(literal){path}")[0]
        git(clone, "lfs", "fetch", f"--include={from_the_top}", "--exclude=")
