"""What is tried once the bug has shown. A stage that fails or runs out of time costs only its own answer."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from reproof.commands.bisect import bisect, bisect_commits
from reproof.commands.explain.explain import explain
from reproof.commands.triage.narrowing import commit_at, commits_between, latest_change, own_repository
from reproof.commands.triage.newest import checked_probe, judge_the_newest, raise_its_problem
from reproof.commands.triage.results import Change, Stage, Triage
from reproof.environments.context import Context
from reproof.errors import ReproofError, Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.experiment import resolve
from reproof.repro.requirements import minor_of
from reproof.search.bisection import Bisection
from reproof.search.problems import NoAnswer
from reproof.search.scope import Scope
from reproof.verdict.judge import Verdict

_TIME_IS_UP = "the time was up"
_MOST_SUSPECTS = 3


class Investigation:
    def __init__(self, reproduced: Triage, context: Context, deadline: float, repository: Path | None) -> None:
        self._result = reproduced
        self._context = context
        self._deadline = deadline
        self._repository = repository
        self._path = reproduced.draft.path
        self._overrides = reproduced.draft.overrides

    @property
    def _package(self) -> str:
        return self._result.package or ""

    @property
    def _scope(self) -> Scope:
        return Scope(bad=self._result.reported_version, companions=self._result.companions)

    def run(self) -> Triage:
        if self._result.reported_version is None:
            self._try(Stage.RELEASES, self._find_the_package, self._deadline)
        if self._result.reported_version is None:
            return self._result
        self._try(Stage.NEWEST, self._run_the_newest, self._deadline)
        # The fix matters more than the start, and the old releases are the slowest to install.
        if self._result.newest and self._result.newest.verdict != Verdict.REPRODUCED:
            self._try(Stage.FIX, self._search_the_later_releases, self._deadline)
            self._narrow_the_change()
        if not self._result.has_had_a_lucky_pass:
            self._try(Stage.RELEASES, self._search_all_releases, self._deadline)
            self._narrow_the_change()
        newest = self._result.newest
        if newest and newest.cause:
            return self._result.without(Stage.NEWEST, newest.failure or newest.reason, newest.cause)
        return self._result

    def _narrow_the_change(self) -> None:
        """Once, as soon as a search has found an edge."""
        change = latest_change(self._result.windows)
        if change is None or self._result.change:
            return
        self._result = replace(self._result, change=change)
        self._narrow(Stage.HUNKS, lambda context: self._find_the_hunks(change, context))
        repository = self._repository or own_repository(self._package)
        if repository and self._result.change:
            self._narrow(Stage.COMMIT, lambda context: self._find_the_commit(change, repository, context))

    def _try(self, stage: Stage, work: Callable[[Context], None], deadline: float) -> None:
        context = self._context.until(deadline)
        try:
            _check_the_time(context)
            work(context)
        except (ReproofError, OSError) as error:
            if context.cancelled.is_set():
                self._result = self._result.without(stage, _TIME_IS_UP, Obstacle.OUT_OF_TIME)
            else:
                cause = error.cause if isinstance(error, Untestable) else Obstacle.STOPPED
                self._result = self._result.without(stage, str(error), cause)

    def _narrow(self, stage: Stage, work: Callable[[Context], None]) -> None:
        self._try(stage, work, min(self._deadline, time.monotonic() + self._result.budget.for_narrowing(stage)))

    def _find_the_package(self, context: Context) -> None:
        """The report names none. It is the first whose newest release for the same Python mends the bug."""
        run = self._result.run
        experiment = resolve(self._path, self._overrides)
        for package in self._required_packages()[:_MOST_SUSPECTS]:
            scope = Scope(bad=run.packages[package])
            newest = judge_the_newest(experiment, package, scope, context, python=minor_of(run.python or ""))
            if newest.verdict == Verdict.ABSENT:
                self._result = replace(self._result, package=package)
                return
        raise Untestable("it is not clear which package has the bug", Obstacle.NO_PACKAGE)

    def _required_packages(self) -> list[str]:
        names = [dependency.name for dependency in self._result.draft.report.dependencies]
        return [name for name in names if name in self._result.run.packages]

    def _run_the_newest(self, context: Context) -> None:
        experiment = resolve(self._path, self._overrides)
        newest = judge_the_newest(experiment, self._package, self._scope, context)
        others = tuple(name for name in self._required_packages() if name != self._package)
        if newest.cause == Obstacle.CANNOT_INSTALL and others:
            # The reporter's other pins are often too old for it. From here on, they move with the package.
            with contextlib.suppress(NoAnswer):
                newest = judge_the_newest(experiment, self._package, replace(self._scope, companions=others), context)
                self._result = replace(self._result, companions=others)
        self._result = replace(self._result, newest=newest)

    def _search_the_later_releases(self, context: Context) -> None:
        self._search(replace(self._scope, first=self._result.reported_version), context)

    def _search_all_releases(self, context: Context) -> None:
        for probe in self._search(self._scope, context).probes.values():
            if probe.cause == Obstacle.TOO_LARGE:
                raise Untestable(probe.reason, probe.cause)

    def _search(self, scope: Scope, context: Context) -> Bisection:
        def keep(so_far: Bisection) -> None:
            self._note_the_bad_releases(so_far)
            _check_the_time(context)

        search = bisect(self._path, self._package, scope, self._overrides, watcher=keep, context=context)
        raise_its_problem(search)
        self._note_the_bad_releases(search)
        self._result = replace(self._result, releases=search, has_all_releases=scope.first is None)
        newest = self._result.newest
        if newest and newest.version in search.probes:  # the releases between may have settled its doubts
            self._result = replace(self._result, newest=checked_probe(search, newest.version))
        return search

    def _note_the_bad_releases(self, search: Bisection) -> None:
        bad = [point for point, probe in search.probes.items() if probe.verdict == Verdict.REPRODUCED]
        self._result = replace(self._result, seen_in=self._result.seen_in.union(bad))

    def _find_the_hunks(self, change: Change, context: Context) -> None:
        found = explain(
            self._path, self._package, change.bad, change.good, self._scope, self._overrides, context=context
        )
        if found.good and found.good.verdict == Verdict.REPRODUCED:
            self._result = self._result.without_the_pass_of(change.good)
        elif found.problem and found.cause:
            raise Untestable(found.problem, found.cause)
        else:
            self._result = replace(self._result, hunks=found)

    def _find_the_commit(self, change: Change, repository: Path, context: Context) -> None:
        scope = commits_between(change, repository, self._package)
        search = bisect_commits(self._path, repository, scope, self._overrides, context=context)
        raise_its_problem(search)
        self._result = replace(self._result, commit=commit_at(change, search))


def _check_the_time(context: Context) -> None:
    """A search would take an `Untestable` for one release's verdict, and go on."""
    if context.cancelled.is_set():
        raise ReproofError(_TIME_IS_UP)
