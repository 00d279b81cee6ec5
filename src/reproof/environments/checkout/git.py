"""Reads a user's repository, and works only in private clones of it."""

import contextlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from reproof.errors import Untestable, UsageError

_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")  # set when git itself calls us


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    date: str
    subject: str


def git(folder: Path, *words: str | Path) -> str:
    if not shutil.which("git"):
        raise UsageError(f"{folder}: reading a repository needs git; install it")
    variables = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
    command = ["git", "--no-optional-locks", "-c", f"core.hooksPath={os.devnull}", "-C", folder, *words]
    done = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ").partition("\n")[0]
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
    git(repository, "clone", "--quiet", "--shared", "--no-checkout", top, destination)
    return destination / prefix


def check_out(private_clone: Path, sha: str, repository: Path) -> None:
    """With the submodules of that commit, whose objects come from the user's `repository`."""
    for folder in _submodules(private_clone):
        shutil.rmtree(private_clone / folder, ignore_errors=True)
    git(private_clone, "checkout", "--quiet", "--force", "--detach", sha)
    top = Path(git(repository, "rev-parse", "--show-toplevel").rstrip("\n"))
    for folder, commit in _submodules(private_clone).items():
        if (source := _objects_of(top, private_clone, folder)) is not None:
            git(top, "clone", "--quiet", "--shared", "--no-checkout", source, private_clone / folder)
            try:
                git(private_clone / folder, "cat-file", "-e", commit)
            except UsageError:
                raise Untestable(
                    f"the submodule {folder} lacks its commit {commit[:10]}; run `git fetch` there"
                ) from None
            check_out(private_clone / folder, commit, top / folder if (top / folder / ".git").exists() else top)
        elif any((private_clone / parent / "__init__.py").exists() for parent in Path(folder).parents):
            raise Untestable(f"the submodule {folder} is not in {top.name}; run `git submodule update --init` there")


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
