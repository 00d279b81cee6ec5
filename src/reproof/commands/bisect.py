"""Which releases or commits have the bug?"""

from dataclasses import replace
from datetime import date
from pathlib import Path

from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.progress import Progress, quiet
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import Target
from reproof.search.axes.releases import Releases
from reproof.search.bisection import Bisection, Watcher, bisect_along, unwatched
from reproof.search.prober import Prober
from reproof.search.scope import Scope


def bisect(
    target: Target,
    package: str | None = None,
    scope: Scope | None = None,
    overrides: Overrides | None = None,
    progress: Progress = quiet,
    watcher: Watcher = unwatched,
) -> Bisection:
    """Find both edges of the window. The package "python" is CPython itself.

    `watcher` sees the result so far, before each probe.
    """
    experiment, scope, context = resolve(target, overrides), scope or Scope(), Context.default(progress)
    if (package or "").lower() == "python":
        from reproof.search.axes.pythons import Pythons

        axis: Releases | Pythons = Pythons(experiment, scope, context)
    else:
        axis = Releases(experiment, package, scope, context)
    seed = axis.pinned if experiment.repro.expect == "reproduced" else None
    if scope.bad and (seed := axis.find(scope.bad, "--bad")) not in axis.points:
        raise UsageError(f"--bad: {scope.bad} is outside --from and --to; widen them")
    if (experiment.bug.signatures or axis.usual) and seed not in axis.points:
        seed = None  # a pinned release outside the range is of use only for learning the signature
    if seed is None and not experiment.bug.signatures and not axis.usual:
        raise UsageError("bisect: the bug cannot be told from other failures; add --bad VERSION, or a signature")
    good = axis.find(scope.good, "--good") if scope.good else None
    if good and (good not in axis.points or good == seed):
        raise UsageError(f"--good: {scope.good} is the bad release, or outside --from and --to; give another")
    return bisect_along(axis, Prober(experiment, axis.context, scope.fresh), seed, scope.budget, watcher, good)


def bisect_environments(
    target: Target,
    good: Path | str | date,
    bad: Path | str | date,
    scope: Scope | None = None,
    overrides: Overrides | None = None,
    progress: Progress = quiet,
    watcher: Watcher = unwatched,
) -> Bisection:
    """Find the changes that bring the bug, between two lists of packages or two dates. See `Bisection.blame`."""
    from reproof.search.culprits import bisect_sides
    from reproof.search.sides import Sides

    experiment, scope, context = resolve(target, overrides), scope or Scope(), Context.default(progress)
    if experiment.overrides.interpreter or scope != Scope(budget=scope.budget, fresh=scope.fresh):
        flags = "--from, --to, --good, --bad, --deps, --pre, --index, --companion or --interpreter"
        raise UsageError(f"--good-env, --bad-env: the two say what to search; leave out {flags}")
    with Sides(experiment, good, bad, context) as sides:
        return bisect_sides(sides, Prober(experiment, context, scope.fresh), scope, watcher)


def bisect_commits(
    target: Target,
    repository: Path | str,
    scope: Scope,
    overrides: Overrides | None = None,
    progress: Progress = quiet,
    watcher: Watcher = unwatched,
) -> Bisection:
    """Like `bisect`, from the commit `scope.first` to `scope.last` (default HEAD), in a private clone."""
    from reproof.environments.cache.copies import scratch_folder
    from reproof.environments.checkout import git
    from reproof.search.axes.commits import Commits

    overrides, context, repository = overrides or Overrides(), Context.default(progress), Path(repository)
    if overrides.interpreter or overrides.checkout or overrides.patch or scope.index or scope.pre or scope.companions:
        raise UsageError("--git: takes no --interpreter, --checkout, --patch, --index, --pre or --companion")
    if not scope.first and not scope.good:
        raise UsageError("--git: needs the oldest commit to look at; add --from REV")
    repository = repository.expanduser().resolve()
    with scratch_folder(context.cache) as folder:
        clone = folder / repository.name
        experiment = resolve(target, replace(overrides, checkout=git.clone(repository, clone)))
        axis = Commits(experiment, repository, clone, scope, context)
        result = bisect_along(
            axis, Prober(experiment, context, scope.fresh), axis.bad, scope.budget, watcher, axis.good
        )
    return replace(result, overrides=overrides)
