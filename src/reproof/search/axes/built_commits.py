"""The commits of a compiled project, with as little compiling as can be.

A commit runs as its own build, or else as its Python files over the nearest build, or else is compiled if the user
allows that. The search begins among the commits that have a build, and takes in the others where it finds an edge.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.environments.cache.copies import Copy, Installed
from reproof.environments.checkout import git
from reproof.environments.checkout.git import Commit
from reproof.environments.checkout.python_only import BuiltCommit, NeedsCompiling, Overlay, may_be_python_only
from reproof.environments.context import Context
from reproof.environments.projects import prebuilt
from reproof.environments.recipes import Recipe
from reproof.errors import UsageError
from reproof.repro.experiment import Experiment
from reproof.repro.projects.values import ProjectTest
from reproof.search.axes.builds import Build, release_build, wheel_builds
from reproof.search.axes.commits import Commits
from reproof.search.axis import ANY_PYTHON, Conditions, PythonChoice
from reproof.search.probe import Probe
from reproof.search.scope import Scope
from reproof.verdict.judge import JUDGED

Judge = Callable[[str], Probe]
_OVER = " over "  # "A over B" is a point outside the axis: A's Python files over B's binaries, although A has a build
_NO_BUILD = "it has no build, and more than Python files changed between it and the nearest ones"
_BINARIES_MATTER = "it has no build, and the two beside it differ by more than their Python files"


@dataclass(kw_only=True)
class _IfItCanRun(PythonChoice):
    obstacle: Callable[[str], str | None]

    def candidates(self, point: str, near: str) -> list[str]:
        return [] if self.obstacle(point) else [ANY_PYTHON]

    def why_none(self, point: str) -> str:
        return self.obstacle(point) or ""


class BuiltCommits(Commits):
    def __init__(self, experiment: Experiment, repository: Path, clone: Path, scope: Scope, context: Context) -> None:
        self._builds: dict[str, Build] = {}  # by commit
        self._stretches: dict[str, str] = {}  # for each commit, the first of those with the same compiled sources
        self._depths: dict[str, int] = {}  # how far each commit is from the start of the range
        self._donors: dict[str, list[Build]] = {}  # by stretch
        self._chosen_donors: dict[str, list[Build]] = {}  # by commit, where a control has settled that
        self._laid_over: set[str] = set()
        super().__init__(experiment, repository, clone, scope, context)
        self._project = experiment.own_code.checkout or clone
        self._test: ProjectTest | None = None  # where the target is a test of this very project
        self._line = list(self.points)
        self._ends = self._line[0], self._line[-1]  # the outermost commits that can run
        self.python_choice = _IfItCanRun(obstacle=self._obstacle)
        self.refinement = self._refine

    def use(self, wheels: str | None, releases: Sequence[str]) -> None:
        """Find the builds, and narrow the points down to them. A commit's own wheel goes before a release."""
        experiment = self._experiment
        if experiment.own_code.application:
            raise UsageError("--wheels, --release: this repro runs the checkout's files as they are; leave them out")
        builds = [release_build(release, self._repository, experiment, self._context) for release in releases]
        if wheels is not None:
            builds += wheel_builds(wheels, self._line, experiment, self._context)
        self._builds = {build.commit: build for build in builds}
        self.package = self.hints.package = builds[0].package
        self._test = prebuilt.own_test(replace(experiment.own_code, work_tree=self._repository), self.package)
        for build in self._builds.values():
            self._add_donor(build)
        self.points = self._first_points()

    @contextlib.contextmanager
    def recipe(self, point: str, conditions: Conditions) -> Iterator[Recipe]:
        commit = point.partition(_OVER)[0]
        built = self._without_compiling(point, conditions)
        if built is None:
            with super().recipe(commit, conditions) as compiled:
                yield compiled
        elif self._test:
            with prebuilt.with_todays_test(built, commit, self._project, self._repository, self._test) as tested:
                yield tested
        else:
            yield built

    def point_of(self, reference: str) -> str | None:
        if self._test:  # it needs the clone, which holds one commit at a time
            return None
        return next((commit for commit in self._builds if self.reference(commit) == reference), None)

    def notes(self, deps: str, probes: Mapping[str, Probe]) -> list[str]:
        built = len(self._builds.keys() & self._line)
        notes = [*super().notes(deps, probes), f"of the {len(self._line)} commits, {built} have a build"]
        before = self._line.index(self._ends[0])
        after = len(self._line) - 1 - self._line.index(self._ends[1])
        if not self._may_compile and any(self._obstacle(point) for point in self.points):
            notes.append("with --build-command, the commits that have no build would be compiled")
        if before:
            notes.append(f"before {self.name(self._ends[0])}, the range has {before} more, which cannot run")
        if after:
            notes.append(f"after {self.name(self._ends[1])}, the range has {after} more, which cannot run")
        laid_over = [self.name(point) for point in self.points if point in probes and point in self._laid_over]
        if laid_over:
            notes.append(f"these ran as their Python files over the nearest build's binaries: {', '.join(laid_over)}")
        return notes

    @property
    def _may_compile(self) -> bool:
        experiment = self._experiment
        return bool(experiment.own_code.build_command) or self.package in experiment.spec.allowance.builds

    def _obstacle(self, point: str) -> str | None:
        if _OVER in point or point in self._builds or self._may_compile or self._donors_for(point):
            return None
        return _BINARIES_MATTER if point in self._chosen_donors else _NO_BUILD

    def _without_compiling(self, point: str, conditions: Conditions) -> Recipe | None:
        commit, _, donor = point.partition(_OVER)
        if donor:
            return self._over(self._builds[donor], commit, conditions)
        if commit in self._builds:
            return self._of(self._builds[commit], commit, conditions)
        return self._over_the_nearest(commit, conditions)

    def _of(self, build: Build, commit: str, conditions: Conditions) -> Recipe:
        """The build, with the dependencies for that commit."""
        spec = self._spec(commit, conditions.deps)
        if self._test:
            spec = prebuilt.for_a_build(spec, self._test, build.package)
        return replace(build.recipe(spec, self._context, self._refreshes(conditions)), work_tree=self._repository)

    def _over(self, build: Build, commit: str, conditions: Conditions) -> Recipe:
        """Raises `NeedsCompiling`."""
        recipe = self._of(build, commit, conditions)
        with recipe.opened() as environment:
            installed = Installed(environment)
            files = frozenset(installed.files_of(build.package))
            overlay = Overlay.between(BuiltCommit(build.commit, self._project, installed.site, files), commit)

        def change(copy: Copy) -> tuple[str, ...]:
            overlay.lay_over(copy)
            return ()

        recipe = replace(recipe, source=f"commit {self.name(commit)} over {self.name(build.commit)}")
        return replace(recipe, change=change, change_identity=overlay.blobs) if overlay.blobs else recipe

    def _over_the_nearest(self, commit: str, conditions: Conditions) -> Recipe | None:
        """None where the commit is to be compiled."""
        refusals = []
        for build in self._donors_for(commit):
            try:
                recipe = self._over(build, commit, conditions)
            except NeedsCompiling as refusal:
                refusals.append(f"it has no build, and since that of {self.name(build.commit)}, {refusal}")
            else:
                self._laid_over.add(commit)
                return recipe
        if self._may_compile:
            return None
        raise NeedsCompiling(refusals[0] if refusals else _NO_BUILD)

    def _donors_for(self, commit: str) -> list[Build]:
        """The builds whose binaries may serve: the nearest, and the nearest on its other side."""
        if commit in self._chosen_donors:
            return self._chosen_donors[commit]
        donors = self._donors.get(self._stretches.get(commit, ""), [])
        depth = self._depths
        older = [build for build in donors if depth[build.commit] <= depth[commit]]
        newer = [build for build in donors if depth[build.commit] > depth[commit]]

        def distance(build: Build) -> int:
            return abs(depth[build.commit] - depth[commit])

        return sorted((min(side, key=distance) for side in (older, newer) if side), key=distance)

    def _divide(self, line: Sequence[str]) -> None:
        """A new stretch begins with each commit that changes more than Python files."""
        self._stretches.setdefault(line[0], line[0])
        self._depths.setdefault(line[0], 0)
        for parent, commit in itertools.pairwise(line):
            changed = self.hints.changed_files(commit)
            goes_on = changed is not None and may_be_python_only(self._clone, parent, commit, changed)
            self._stretches.setdefault(commit, self._stretches[parent] if goes_on else commit)
            self._depths.setdefault(commit, self._depths[parent] + 1)

    def _add_donor(self, build: Build) -> None:
        """A release is often built on a branch of its own, which then counts from where it forked."""
        if build.commit not in self._stretches:
            fork = git.git(self._clone, "merge-base", build.commit, self._line[-1], codes=(0, 1)).strip()
            if fork not in self._stretches:
                return
            tip = git.commit_of(self._clone, build.commit, "")
            self._add(git.line_between(self._clone, self._commits[fork], tip))
        self._donors.setdefault(self._stretches[build.commit], []).append(build)

    def _add(self, line: list[Commit]) -> list[str]:
        commits = super()._add(line)
        self._divide(commits)
        return commits

    def _first_points(self) -> list[str]:
        runnable = [commit for commit in self._line if not self._obstacle(commit)]
        if not runnable:
            raise UsageError("--release: no commit of the range can run over its binaries; add --build-command")
        self._ends = runnable[0], runnable[-1]
        wanted = {*self._builds, *self._ends}
        for flag, named in (("--good", self.range.good), ("--bad", self.range.bad)):
            if named is None:
                continue
            if named.sha not in runnable:
                nearest = min(runnable, key=lambda commit: abs(self._depths[commit] - self._depths[named.sha]))
                raise UsageError(f"{flag}: {self.name(named.sha)} has no build; the nearest to run is {nearest[:10]}")
            wanted.add(named.sha)
        return [commit for commit in self._line if commit in wanted]

    def _refine(self, probes: Mapping[str, Probe], judge: Judge) -> bool:
        return self._open_a_gap(probes, judge) or self._open_a_merge(probes, judge)

    def _open_a_gap(self, probes: Mapping[str, Probe], judge: Judge) -> bool:
        """Take in the commits that lie inside an edge."""
        judged = [point for point in self.points if point in probes and probes[point].verdict in JUDGED]
        for older, newer in itertools.pairwise(judged):
            if probes[older].verdict == probes[newer].verdict or not {older, newer} <= set(self._line):
                continue
            inside = self._line[self._line.index(older) + 1 : self._line.index(newer)]
            shown = self.points[self.points.index(older) + 1 : self.points.index(newer)]
            if set(inside) <= set(self.points) or not set(shown) <= set(inside):
                continue
            self._choose_a_donor(older, probes[newer], inside, judge)
            earlier = self.points[: self.points.index(older) + 1]
            self.points = list(dict.fromkeys([*earlier, *inside, *self.points[self.points.index(newer) :]]))
            return True
        return False

    def _choose_a_donor(self, older: str, newer: Probe, inside: Sequence[str], judge: Judge) -> None:
        """Between two builds, Python files are blamed only if they alone turn one's verdict into the other's."""
        are_both_built = older in self._builds and newer.version in self._builds
        if not are_both_built or self._stretches[older] != self._stretches[newer.version]:
            return
        control = judge(f"{newer.version}{_OVER}{older}")
        if control.python is None:  # some file between the two is refused, so each commit is checked by itself
            return
        donors = [self._builds[older]] if control.verdict == newer.verdict else []
        self._chosen_donors |= dict.fromkeys(inside, donors)
