"""Reads a user's repository, and works only in private clones of it."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from reproof.errors import UsageError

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
    """A clone that borrows the objects, with no files yet. Gives its twin of `repository`, maybe a subfolder."""
    top, prefix = git(repository, "rev-parse", "--show-toplevel", "--show-prefix").split("\n")[:2]
    git(repository, "clone", "--quiet", "--shared", "--no-checkout", top, destination)
    return destination / prefix


def check_out(private_clone: Path, sha: str) -> None:
    git(private_clone, "checkout", "--quiet", "--force", "--detach", sha)


def _log(repository: Path, *words: str) -> list[Commit]:
    rows = git(repository, "rev-list", "--format=%H%x00%P%x00%cI%x00%s", *words, "--").split("\n")
    fields = (row.split("\0") for row in rows if "\0" in row)
    return [Commit(sha, tuple(parents.split()), date, subject) for sha, parents, date, subject in fields]
