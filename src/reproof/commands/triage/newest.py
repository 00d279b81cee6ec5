"""Judges a package's newest release against the one that the report is about."""

from reproof.environments.context import Context
from reproof.protocol.obstacles import Obstacle
from reproof.repro.experiment import Experiment
from reproof.search.axes.releases import Releases
from reproof.search.bisecting import Outset, bisect_along
from reproof.search.bisection import Bisection
from reproof.search.probe import Probe
from reproof.search.prober import Prober
from reproof.search.problems import NoAnswer
from reproof.search.scope import Scope


def judge_the_newest(
    experiment: Experiment, package: str, scope: Scope, context: Context, python: str | None = None
) -> Probe:
    """`scope.bad` has the bug. With `python`, an X.Y, only the releases that have a wheel for it count.

    It is a search over those two releases alone, so that a pass is checked as the edge of a window is.
    """
    axis = Releases(experiment, package, scope, context)
    reported = axis.find(scope.bad or "", "the report")
    later = [axis.releases[point] for point in axis.points[axis.points.index(reported) + 1 :]]
    usable = [release.version for release in later if not release.yanked and (not python or python in release.pythons)]
    axis.points = [reported, *usable[-1:]]
    search = bisect_along(axis, Prober(experiment, context), Outset(bad=reported))
    raise_its_problem(search)
    return checked_probe(search, axis.points[-1])


def raise_its_problem(search: Bisection) -> None:
    if search.problem and search.cause:
        raise NoAnswer(search.problem, search.cause)


def checked_probe(search: Bisection, release: str) -> Probe:
    """A pass that may be due to another Python does not count."""
    probe = (search.ruled_out | search.probes)[release]
    if not probe.is_unchecked:
        return probe
    reason = f"it passes on Python {probe.minor}, where no release with the bug can run"
    return probe.without_its_pass(reason, Obstacle.NO_COMMON_PYTHON)
