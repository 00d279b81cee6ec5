"""Reads a user's repository, and works only in private clones of it."""

import contextlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from reproof.errors import Untestable, UsageError
from reproof.repro.credentials import redact

_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")  # set when git itself calls us
# Git LFS stays out of a checkout: it would download every large file of every commit.
_NO_LFS = ("filter.lfs.process=", "filter.lfs.smudge=", "filter.lfs.clean=", "filter.lfs.required=false")
_LFS_POINTER = re.compile(rb"version \S+\s+(?:ext-.*\s+)*oid sha256:((\w\w)(\w\w)\w{60})\s")


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    date: str
    subject: str


def git(folder: Path, *words: str | Path, settings: tuple[str, ...] = ()) -> str:
    if not shutil.which("git"):
        raise UsageError(f"{folder}: reading a repository needs git; install it")
    variables = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
    options = (word for setting in (f"core.hooksPath={os.devnull}", *settings) for word in ("-c", setting))
    command = ["git", "--no-optional-locks", *options, "-C", folder, *words]
    done = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode != 0:
        lines = dict.fromkeys(
            line.strip().removeprefix("fatal: ") for line in done.stderr.decode(errors="replace").splitlines()
        )
        said = redact("; ".join([line for line in lines if line][-8:]))
        raise UsageError(f"{folder}: git {words[0]}: {said}")
    return os.fsdecode(done.stdout)


def commit_of(repository: Path, revision: str, flag: str) -> Commit:
    git(repository, "rev-parse", "--git-dir")
    try:
        sha = git(repository, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
    except UsageError:
        raise UsageError(f"{flag}: {revision} is not a revision of {repository}; see `git log` there") from None
    return _log(repository, "-1", sha)[0]


def line_between(repository: Path, first: Commit, last: Commit) -> list[Commit]:
    """From `first` to `last`, each the parent of the next: the first parent, wherever that leads to `first`."""
    reachable = {commit.sha: commit for commit in _log(repository, "--ancestry-path", f"{first.sha}..{last.sha}")}
    if last.sha not in reachable:
        raise UsageError(f"--from: {first.sha[:10]} is not an ancestor of {last.sha[:10]}; give the older commit first")
    reachable[first.sha] = first
    line = [last]
    while line[-1].sha != first.sha:
        line.append(next(reachable[parent] for parent in line[-1].parents if parent in reachable))
    return line[::-1]


def clone(repository: Path, destination: Path) -> Path:
    """Clone with shared objects and no checkout. Returns the clone's folder that corresponds to `repository`."""
    top, prefix = git(repository, "rev-parse", "--show-toplevel", "--show-prefix").split("\n")[:2]
    _share(Path(top), destination)
    return destination / prefix


def _share(source: Path, destination: Path) -> None:
    """The clone gets the remotes of `source`, so that it can fetch for itself what a partial clone lacks."""
    git(source, "clone", "--quiet", "--shared", "--no-checkout", "--origin", "reproof-source", source, destination)
    with contextlib.suppress(UsageError):  # there are none
        wanted = r"^(remote\..*\.(url|promisor|partialclonefilter)|(credential|http|url|lfs)\..*|core\.sshcommand)$"
        for setting in git(source, "config", "--local", "-z", "--get-regexp", wanted).split("\0")[:-1]:
            key, _, value = setting.partition("\n")
            if key != "lfs.storage":
                is_relative = key.endswith(".url") and value.startswith(".")
                git(destination, "config", "--add", key, source / value if is_relative else value or "true")


def check_out(private_clone: Path, sha: str, repository: Path) -> None:
    """With the submodules of that commit, whose objects come from the user's `repository`."""
    for folder in _submodules(private_clone):
        shutil.rmtree(private_clone / folder, ignore_errors=True)
    git(private_clone, "checkout", "--quiet", "--force", "--detach", sha, settings=_NO_LFS)
    top = Path(git(repository, "rev-parse", "--show-toplevel").rstrip("\n"))
    _fill_large_files(private_clone, top)
    for folder, commit in _submodules(private_clone).items():
        if (source := _objects_of(top, private_clone, folder)) is not None:
            _share(source, private_clone / folder)
            try:
                git(private_clone / folder, "cat-file", "-e", commit)
            except UsageError:
                raise Untestable(
                    f"the submodule {folder} lacks its commit {commit[:10]}; run `git fetch` there"
                ) from None
            check_out(private_clone / folder, commit, top / folder if (top / folder / ".git").exists() else top)
        elif any((private_clone / parent / "__init__.py").exists() for parent in Path(folder).parents):
            raise Untestable(f"the submodule {folder} is not in {top.name}; run `git submodule update --init` there")


def _fill_large_files(clone: Path, top: Path) -> None:
    """Put in the Git LFS files that the user has. Of the others, only those inside a package are fetched."""
    names = git(clone, "ls-files", "-z", ":(top,attr:filter=lfs)").split("\0")[:-1]
    stores = (
        [
            top / git(top, "rev-parse", "--git-common-dir").rstrip("\n"),
            clone / git(clone, "rev-parse", "--git-dir").rstrip("\n"),
        ]
        if names
        else []
    )
    for name in names:
        file = clone / name
        if file.is_symlink() or file.stat().st_size > 1024 or not (found := _LFS_POINTER.match(file.read_bytes())):
            continue
        places = [store / "lfs/objects" / os.fsdecode(b"/".join(found.group(2, 3, 1))) for store in stores]
        is_needed = any((clone / parent / "__init__.py").exists() for parent in Path(name).parents)
        if is_needed and not any(map(Path.exists, places)):
            with contextlib.suppress(UsageError):
                in_repository = git(clone, "ls-files", "-z", "--full-name", "--", f":(literal){name}").rstrip("\0")
                git(clone, "lfs", "fetch", f"--include={in_repository}", "--exclude=")
        if source := next(filter(Path.exists, places), None):
            shutil.copyfile(source, file)
        elif is_needed:
            raise Untestable(f"Git LFS has not got {name} of this commit; run `git lfs fetch --all` in {top.name}")


def _submodules(clone: Path) -> dict[str, str]:
    """The commit of each, by its folder."""
    entries = (entry.partition("\t") for entry in git(clone, "ls-files", "-z", "--stage").split("\0"))
    return {folder: facts.split()[1] for facts, _, folder in entries if facts.startswith("160000")}


def _objects_of(top: Path, clone: Path, folder: str) -> Path | None:
    """A submodule's repository stays under .git/modules after it has been moved or removed."""
    names = []
    with contextlib.suppress(UsageError):
        settings = git(clone, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$").split("\0")
        names = [re.sub(r"^submodule\.|\.path\n.*", "", each) for each in settings if each.endswith(f"\n{folder}")]
    modules = top / git(top, "rev-parse", "--git-common-dir").rstrip("\n") / "modules"
    places = [top / folder / ".git", *(modules / name for name in names)]
    return next((place.parent if place.name == ".git" else place for place in places if place.exists()), None)


def _log(repository: Path, *words: str) -> list[Commit]:
    rows = git(repository, "rev-list", "--format=%H%x00%P%x00%cI%x00%s", *words, "--").split("\n")
    fields = (row.split("\0") for row in rows if "\0" in row)
    return [Commit(sha, tuple(parents.split()), date, subject) for sha, parents, date, subject in fields]
