"""Which releases or commits have the bug?

Each function imports its own axis, so that a search of releases does not load the others.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.progress import Progress, quiet
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target
from reproof.search.axes.releases import Releases
from reproof.search.between_builds import with_commit_spans
from reproof.search.bisecting import Outset, bisect_along
from reproof.search.bisection import Bisection, Watcher, unwatched
from reproof.search.prober import Prober
from reproof.search.scope import Scope

if TYPE_CHECKING:
    from reproof.search.axes.pythons import Pythons


def bisect(
    target: Target,
    package: str | None = None,
    scope: Scope | None = None,
    overrides: Overrides | None = None,
    *,
    progress: Progress = quiet,
    watcher: Watcher = unwatched,
    context: Context | None = None,
) -> Bisection:
    """Find both edges of the window. The package "python" is CPython itself.

    `watcher` sees the result so far, before each probe. With the caller's `context`, its limits hold here too.
    """
    experiment = resolve(target, overrides)
    scope = scope or Scope()
    axis = _releases_of(package, experiment, scope, context or Context.default(progress))
    bad = _bad_release(axis, experiment, scope)
    good = axis.find(scope.good, "--good") if scope.good else None
    if good and (good not in axis.points or good == bad):
        raise UsageError(f"--good: {scope.good} is the bad release, or outside --from and --to; give another")
    outset = Outset(bad=bad, good=good, budget=scope.budget)
    result = bisect_along(axis, Prober(experiment, axis.context, scope.fresh), outset, watcher)
    if isinstance(axis, Releases):
        return with_commit_spans(result, axis, experiment.bug)
    return result


def bisect_environments(
    target: Target,
    good: Path | str | date,
    bad: Path | str | date,
    scope: Scope | None = None,
    overrides: Overrides | None = None,
    *,
    progress: Progress = quiet,
    watcher: Watcher = unwatched,
) -> Bisection:
    """Find the changes that bring the bug, between two lists of packages or two dates. See `Bisection.blame`."""
    from reproof.search.culprits import bisect_between
    from reproof.search.two_environments import TwoEnvironments

    experiment = resolve(target, overrides)
    scope = scope or Scope()
    context = Context.default(progress)
    if experiment.overrides.interpreter or scope != Scope(budget=scope.budget, fresh=scope.fresh):
        flags = "--from, --to, --good, --bad, --deps, --pre, --index, --companion or --interpreter"
        raise UsageError(f"--good-env, --bad-env: the two say what to search; leave out {flags}")
    with TwoEnvironments(experiment, good, bad, context) as environments:
        return bisect_between(environments, Prober(experiment, context, scope.fresh), scope, watcher)


def bisect_commits(
    target: Target,
    repository: Path | str,
    scope: Scope,
    overrides: Overrides | None = None,
    *,
    wheels: str | None = None,
    releases: Sequence[str] = (),
    progress: Progress = quiet,
    watcher: Watcher = unwatched,
    context: Context | None = None,
) -> Bisection:
    """Like `bisect`, from the commit `scope.first` to `scope.last` (default HEAD), in a private clone.

    `wheels` is a URL or a path with {commit} or {short}, where each commit's wheel is. Each of the `releases` stands
    for the commit that it was built from.
    """
    from reproof.environments.cache.copies import scratch_folder
    from reproof.environments.checkout import git
    from reproof.search.axes.built_commits import BuiltCommits
    from reproof.search.axes.commits import Commits

    overrides = overrides or Overrides()
    _check_flags_for_commits(scope, overrides, releases)
    context = (context or Context.default(progress)).with_index(scope.index)
    repository = Path(repository).expanduser().resolve()
    with scratch_folder(context.cache) as folder:
        clone = folder / repository.name
        experiment = resolve(target, replace(overrides, checkout=git.clone(repository, clone)))
        if wheels is None and not releases:
            axis = Commits(experiment, repository, clone, scope, context)
        else:
            axis = BuiltCommits(experiment, repository, clone, scope, context)
            axis.use(wheels, releases)
            # A build that a signature compares with must run as it is, and not with the clone's files in its place.
            experiment = replace(experiment, own_code=replace(experiment.own_code, checkout=None))
        bad = axis.range.bad.sha if axis.range.bad else None
        good = axis.range.good.sha if axis.range.good else None
        outset = Outset(bad=bad, good=good, budget=scope.budget)
        with contextlib.closing(axis):
            result = bisect_along(axis, Prober(experiment, context, scope.fresh), outset, watcher)
    return replace(result, overrides=overrides)


def _releases_of(package: str | None, experiment: Experiment, scope: Scope, context: Context) -> "Releases | Pythons":
    if package and package.lower() == "python":
        from reproof.search.axes.pythons import Pythons

        return Pythons(experiment, scope, context)
    return Releases(experiment, package, scope, context)


def _bad_release(axis: "Releases | Pythons", experiment: Experiment, scope: Scope) -> str | None:
    """The one to start from: the scope's, or else the one that the repro pins."""
    if scope.bad:
        bad = axis.find(scope.bad, "--bad")
        if bad not in axis.points:
            raise UsageError(f"--bad: {scope.bad} is outside --from and --to; widen them")
        return bad
    pinned = axis.pinned if experiment.repro.expect == "reproduced" else None
    if pinned in axis.points:
        return pinned
    if experiment.bug.signatures or axis.usual:
        return None
    if pinned is None:
        raise UsageError("bisect: the bug cannot be told from other failures; add --bad VERSION, or a signature")
    return pinned  # it is outside the range, but the signature can be learned from it


def _check_flags_for_commits(scope: Scope, overrides: Overrides, releases: Sequence[str]) -> None:
    fixes_the_code = overrides.interpreter or overrides.checkout or overrides.patch
    if fixes_the_code or (scope.index and not releases) or scope.pre or scope.companions:
        raise UsageError("--git: takes no --interpreter, --checkout, --patch, --index, --pre or --companion")
    if not scope.first and not scope.good:
        raise UsageError("--git: needs the oldest commit to look at; add --from REV")
