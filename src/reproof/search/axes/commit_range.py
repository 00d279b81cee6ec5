"""The line of commits that a scope asks for."""

import itertools
import re
from pathlib import Path

from reproof.environments.checkout import git
from reproof.environments.checkout.git import Commit
from reproof.errors import UsageError
from reproof.search.scope import Scope


def commit_named(repository: Path, revision: str, flag: str) -> Commit:
    """A nightly may be built from a copy of a commit on a branch of its own, as torch's are. Then it is the original.

    The copy has the same files, and a subject that ends with the original's hash in brackets.
    """
    commit = git.commit_of(repository, revision, flag)
    named = re.search(r"\(([0-9a-f]{40})\)$", commit.subject)
    if named is None:
        return commit
    try:
        original = git.commit_of(repository, named[1], flag)
    except UsageError:
        return commit
    differences = git.git(repository, "diff-tree", original.sha, commit.sha)
    return commit if differences else original


class CommitRange:
    """The line follows first parents, and leads through the good commit and the bad one."""

    def __init__(self, repository: Path, scope: Scope) -> None:
        self._repository = repository
        self.notes: list[str] = []
        self.bad = commit_named(repository, scope.bad, "--bad") if scope.bad else None
        last = commit_named(repository, scope.last or "HEAD", "--to")
        if self.bad and not scope.last and not self._are_on_one_line(self.bad, last):
            last = self.bad  # it is on a release branch
        first = self._in_the_history_of(last, scope.first, "--from") if scope.first else None
        self.good = self._in_the_history_of(last, scope.good, "--good") if scope.good else None

        named = sorted(filter(None, [self.good, self.bad]), key=self._count_ancestors)
        stops = {commit.sha: commit for commit in (first, *named, last) if commit}
        self.commits = self._line_through(list(stops.values()))

    def _line_through(self, stops: list[Commit]) -> list[Commit]:
        line = stops[:1]
        for start, end in itertools.pairwise(stops):
            line += git.line_between(self._repository, start, end)[1:]
        return line

    def _in_the_history_of(self, last: Commit, revision: str, flag: str) -> Commit:
        """The commit itself or, if it is on another branch as a release's tag often is, the merge base."""
        commit = commit_named(self._repository, revision, flag)
        if self._are_on_one_line(commit, last):
            return commit
        try:
            base = git.git(self._repository, "merge-base", commit.sha, last.sha).strip()
        except UsageError:
            raise UsageError(f"{revision}: shares no history with {last.sha[:10]}; is the clone shallow?") from None
        self.notes.append(f"{revision} is on another branch, so the merge base {base[:10]} stands for it")
        return git.commit_of(self._repository, base, "")

    def _are_on_one_line(self, one: Commit, other: Commit) -> bool:
        return self._is_ancestor(one, other) or self._is_ancestor(other, one)

    def _is_ancestor(self, older: Commit, newer: Commit) -> bool:
        return not git.git(self._repository, "rev-list", "-1", f"{newer.sha}..{older.sha}").strip()

    def _count_ancestors(self, commit: Commit) -> int:
        return int(git.git(self._repository, "rev-list", "--count", commit.sha))
