"""From a window of releases to the two that are worth comparing, and from those to a line of commits."""

import re
from collections.abc import Sequence
from pathlib import Path

from packaging.version import InvalidVersion, Version

from reproof.commands.triage.results import Change, FoundCommit
from reproof.environments.checkout import git
from reproof.environments.checkout.trees import declared_name
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.requirements import normalise
from reproof.search.bisection import Bisection
from reproof.search.scope import Scope
from reproof.search.windows import Window

_TAG = re.compile(r"(?:(?P<prefix>.*?)[-_/@])??v?(?P<version>\d[\w.]*)", re.IGNORECASE)
_PREFIXES = ("", "release", "releases", "rel", "version")


def latest_change(windows: Sequence[Window]) -> Change | None:
    """The fix, if there is one. Otherwise the regression."""
    if not windows:
        return None
    window = windows[-1]
    if window.first_fixed:
        return Change(window.last_bad, window.first_fixed, is_a_fix=True)
    if window.last_good:
        return Change(window.first_bad, window.last_good, is_a_fix=False)
    return None


def repository_to_search(typed: Path | str) -> Path:
    """A mistake in it is reported before the long work starts."""
    repository = Path(typed).expanduser().resolve()
    git.commit_of(repository, "HEAD", "--git")
    return repository


def own_repository(package: str) -> Path | None:
    """The one that the user stands in, if it is the package's."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / ".git").exists():
            return folder if normalise(declared_name(folder) or "") == package else None
    return None


def commits_between(change: Change, repository: Path, package: str) -> Scope:
    tags = git.git(repository, "tag", "--list").splitlines()
    older, newer = (change.bad, change.good) if change.is_a_fix else (change.good, change.bad)
    return Scope(first=tag_of(older, package, tags), last=tag_of(newer, package, tags))


def tag_of(release: str, package: str, tags: Sequence[str]) -> str:
    """As in v1.2.0, 1.2 and lib-1.2.0. A repository of several packages has others' tags of that version too."""
    for tag in tags:
        parts = _TAG.fullmatch(tag)
        if parts and normalise(parts["prefix"] or "") in (package, *_PREFIXES) and _is(parts["version"], release):
            return tag
    raise Untestable(f"the repository has no tag for {release}", Obstacle.NO_TAG)


def _is(text: str, release: str) -> bool:
    try:
        return Version(text) == Version(release)
    except InvalidVersion:
        return False


def commit_at(change: Change, search: Bisection) -> FoundCommit:
    """Only a commit whose parent was judged too, and had the other verdict."""
    for window in search.windows[-1:]:
        before, after = (
            (window.last_bad, window.first_fixed) if change.is_a_fix else (window.last_good, window.first_bad)
        )
        if before and after and search.versions.index(after) == search.versions.index(before) + 1:
            return FoundCommit(after, search.labels[after])
    raise Untestable("no single commit between the two tags could be shown to make the change", Obstacle.NOT_NARROWED)
