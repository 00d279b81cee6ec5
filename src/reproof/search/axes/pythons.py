"""The releases of CPython itself, with the same packages wherever a release can have them."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from reproof.environments.context import Context
from reproof.environments.install.installing import resolution_of
from reproof.environments.python import interpreters
from reproof.environments.python.offered import offered
from reproof.environments.python.platforms import platform_named
from reproof.environments.recipes import Recipe, recipe_for
from reproof.errors import IndexUnreachable, Untestable, UsageError
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, public, python_range
from reproof.search.axes.releases import minors_in, read_version
from reproof.search.axis import ANY_PYTHON, Axis, Conditions
from reproof.search.probe import Probe
from reproof.search.scope import Scope


class Pythons(Axis):
    unit = "release"
    package = "python"
    compares_pythons = False

    def __init__(self, experiment: Experiment, scope: Scope, context: Context) -> None:
        if experiment.overrides.interpreter or scope.index or scope.pre or scope.companions:
            raise UsageError("python: its releases are searched without --interpreter, --index, --pre or --companion")
        self._experiment, self.context, self.labels = experiment, context, {}
        self._pins: tuple[tuple[str, str], ...] | None = None  # of the first environment
        self._specs: dict[str, tuple[tuple[str, str], ...]] = {}  # the pins that each point was given
        self._refused: dict[str, str | None] = {}  # for an X.Y, why the packages cannot be installed there
        self._notes: list[str] = []

        subdir = platform_named(experiment.spec.platform).conda_subdir
        self._installed = set() if subdir else {each.version for each in interpreters.installed(context.cache)}
        try:
            known = self._installed | set(offered(context, subdir, scope.fresh or experiment.overrides.refresh))
        except IndexUnreachable as error:
            if len(known := self._installed) < 2:
                raise
            self._notes.append(f"only the installed Pythons were searched: {error}")
        self._all = sorted((each for each in known if Version(each).minor >= interpreters.OLDEST), key=Version)
        first = read_version(scope.first or self._all[0], "--from")
        last = read_version(scope.last or self._all[-1], "--to").release
        self.points = [
            each for each in self._all if first <= Version(each) and Version(each).release[: len(last)] <= last
        ]
        if not self.points:
            raise UsageError(f"--from, --to: Python has no release between them; try {self._all[0]} to {self._all[-1]}")

        wanted = experiment.spec.python
        own = interpreters.candidates(wanted, context.cache, subdir)[0]
        fitting = [each for each in self._all if minor_of(each) == own.minor and each in SpecifierSet(wanted)]
        self.usual = own.version if own.path else next(reversed(fitting), None)
        self.pinned = self.usual if len(minors_in(wanted)) == 1 else None

    def find(self, typed: str, flag: str) -> str:
        """X.Y stands for the release that `--python X.Y` would use."""
        wanted = read_version(typed, flag)
        fitting = [each for each in self._all if Version(each).release[: len(wanted.release)] == wanted.release]
        if fitting:
            return ([each for each in fitting if each in self._installed] or fitting)[-1]
        below, above = ([each for each in self._all if (Version(each) > wanted) == side] for side in (False, True))
        nearest = " and ".join(below[-1:] + above[:1])
        raise UsageError(f"{flag}: Python {typed} is neither installed nor on conda-forge; the nearest are {nearest}")

    def pythons(self, point: str, near: str) -> list[str]:
        return [] if self._refused.get(minor_of(point)) else [ANY_PYTHON]

    def why_no_python(self, point: str) -> str:
        return f"the repro's packages cannot be installed there ({self._refused.get(minor_of(point))})"

    def name(self, point: str) -> str:
        return f"Python {point}"

    def likely(self, probes: Mapping[str, Probe]) -> set[str]:
        return set({minor_of(point): point for point in reversed(self.points)}.values())

    def at_hand(self) -> set[str]:
        return self._installed

    def notes(self, deps: str, probes: Mapping[str, Probe]) -> list[str]:
        judged = [Version(point) for point in self.points if point in probes and probes[point].python]
        verdicts = {Version(point): probe.verdict for point, probe in probes.items()}
        skipped = [
            f"3.{high.minor}.{patch}"
            for low, high in itertools.pairwise(judged)
            if verdicts[low] != verdicts[high]
            for patch in range(low.micro + 1 if low.minor == high.minor else 0, high.micro)
        ]
        missing = ", ".join(each for each in skipped if each not in self._all)
        return self._notes + [f"no build of Python {missing} was to be had, so an edge may lie there"] * bool(missing)

    @contextlib.contextmanager
    def recipe(self, point: str, conditions: Conditions) -> Iterator[Recipe]:
        experiment = self._experiment
        pins = self._specs.setdefault(point, self._pins or experiment.spec.pins)
        spec = replace(experiment.spec, python=python_range(point), pins=pins, pins_give_way=True)
        with recipe_for(spec, experiment.own_code, self.context, experiment.overrides.refresh) as recipe:
            try:
                yield recipe
            except Untestable:
                self._check_whole_minor(recipe, minor_of(point))
                raise

    def note_probe(self, probe: Probe) -> None:
        if self._pins is None and probe.python:
            own = self._experiment.package if self._experiment.own_code.checkout else None
            self._pins = tuple((name, public(version)) for name, version in probe.packages.items() if name != own)

    def _check_whole_minor(self, recipe: Recipe, minor: str) -> None:
        """Wheels are built for an X.Y, so one refusal usually speaks for all of its patch releases."""
        try:
            if minor not in self._refused:
                self._refused[minor] = None
                resolution_of(replace(recipe.spec, python=python_range(minor)), self.context)
        except Untestable as reason:
            self._refused[minor] = re.sub(r"^.*? Python 3\.\d+: (Because )?|, we can conclude.*", "", str(reason))
