"""One row of a matrix: a search that wants every cell, and reports a broken one as a gap."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from reproof.commands.matrix.executor import CellExecutor, CellJob
from reproof.commands.matrix.results import Cell, Row, Workload
from reproof.commands.publishing import public_text
from reproof.environments.install.downloads import TooLarge
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.experiment import Experiment
from reproof.repro.redaction.secrets import Secrets
from reproof.search.axes.releases import Releases
from reproof.search.axis import Conditions
from reproof.search.engine import Search
from reproof.search.failing_side import FailingSide, failing_side
from reproof.search.probe import Gap, Probe
from reproof.search.problems import NoAnswer, advice_in, cause_in
from reproof.search.survey import Task
from reproof.verdict.judge import JUDGED, Verdict


class AgedTask(NamedTuple):
    age: int  # of its release, counted from the newest. -1 for a check that other tasks wait for
    task: Task


class RowSearch:
    def __init__(self, experiment: Experiment, axis: Releases, workload: Workload, executor: CellExecutor) -> None:
        self._experiment = experiment
        self._axis = axis
        self._executor = executor
        self._max_download = workload.max_download
        self._search = Search(axis, self._probe, experiment.bug, every_point=True, failing_side=self._failing_side)
        self._said_to_be_bad = axis.pinned if experiment.repro.expect == "reproduced" else None
        newest_points = axis.points[-workload.newest :] if workload.newest else axis.points
        self._selected = [point for point in reversed(axis.points) if point in newest_points or point == axis.pinned]

    def rounds(self) -> Iterator[list[AgedTask]]:
        ages: dict[str | None, int] = {point: age for age, point in enumerate(self._selected)}
        if self._experiment.repro.test and not self._experiment.bug.signatures:
            yield [AgedTask(-1, Task(None, self._find_a_release_to_learn_from))]
        for tasks in self._search.rounds(self._said_to_be_bad, self._unprobed):
            yield [AgedTask(ages.get(task.point, -1), task) for task in tasks]

    def row(self) -> Row:
        search = self._search
        probes = search.probes
        bad_pythons = {probe.minor for probe in search.bad()}
        pinned_probe = probes.get(self._said_to_be_bad or "")
        pinned_gap = pinned_probe.gap if pinned_probe else None
        problem = search.problem if search.is_settled and not bad_pythons else None

        # In an unfinished row, a pass may still be taken back until the bug has been seen on its Python.
        is_finished = search.is_settled and not (problem and pinned_gap)
        cells = []
        for point in self._axis.points:
            probe = probes.get(point)
            pass_is_final = is_finished or (probe is not None and probe.minor in bad_pythons)
            cells.append(self._cell(point, probe, pass_is_final))

        if search.is_settled and not any(cell.verdict in JUDGED for cell in cells):
            problem = problem or NoAnswer("no release could be judged", Obstacle.NOTHING_JUDGED)
        error = None
        if pinned_probe and pinned_gap == Gap.ERROR and pinned_probe.version not in self._selected:
            error = pinned_probe.reason  # the pin is outside the range, so no cell shows this
        return Row(
            repro=self._experiment.repro,
            package=self._axis.package,
            pinned=self._axis.pinned,
            cells=tuple(cells),
            deps=search.conditions.deps,
            learned=search.bug.learned,
            problem=self._public_reason(problem) if problem else None,
            cause=cause_in(problem),
            advice=advice_in(problem),
            error=error,
            notes=tuple(sorted(search.notes)),
            experiment=self._experiment,
        )

    def _find_a_release_to_learn_from(self) -> None:
        """A project's test has no header that blames one."""
        for point in filter(None, [self._axis.usual, self._axis.points[-1]]):
            if self._search.pythons(point) and self._search.judge(point).verdict == Verdict.DIFFERENT:
                self._said_to_be_bad = point
                return

    def _failing_side(self) -> FailingSide:
        """For a row in which no release is blamed, and none has the bug."""
        experiment = self._experiment
        if experiment.repro.expect != "reproduced":  # its pins are meant to pass, and have run as a cell
            return FailingSide(experiment.bug.recorded)
        overrides = replace(experiment.overrides, max_download=self._max_download)
        side = failing_side(replace(experiment, overrides=overrides), self._axis.context)
        return replace(side, lack=side.lack and self._public_reason(NoAnswer(side.lack, Obstacle.NEVER_FAILED)))

    def _unprobed(self) -> list[str]:
        probes = self._search.probes
        return [point for point in self._selected if point not in probes]

    def _cell(self, point: str, probe: Probe | None, pass_is_final: bool) -> Cell:
        release = self._axis.releases[point]
        cell = Cell(point, None, yanked=release.yanked)
        if point not in self._selected:
            return replace(cell, gap=Gap.NOT_SELECTED, why="it is not among the newest releases")
        if probe is None:
            return replace(cell, gap=Gap.UNFINISHED, why="it was interrupted")
        if probe.verdict == Verdict.ABSENT and not pass_is_final:
            return replace(cell, gap=Gap.UNFINISHED, why="it was not shown that the bug can appear there")
        if probe.gap:
            return replace(cell, gap=probe.gap, why=probe.reason)
        deps = self._search.conditions.deps
        upload_time = release.pythons.get(probe.minor or "")
        if deps == "dated" and not upload_time:
            deps = "latest"
        return replace(cell, probe=probe, deps=deps)

    def _probe(self, point: str, conditions: Conditions) -> Probe:
        """One broken cell does not end the matrix, whatever broke it."""
        try:
            with self._axis.recipe(point, conditions) as recipe:
                experiment = replace(self._experiment, spec=recipe.spec, bug=conditions.bug)
                size = self._axis.download_sizes[point]
                return self._executor.judge(CellJob(experiment, self._axis.package, point, recipe.refresh, size))
        except TooLarge as error:
            return Probe(point, Verdict.UNTESTABLE, self._public_reason(error), gap=Gap.TOO_LARGE, cause=error.cause)
        except Untestable as error:
            raise Untestable(self._public_reason(error), error.cause) from None
        except Exception as error:
            if self._axis.context.cancelled.is_set():
                raise
            return Probe(point, Verdict.UNTESTABLE, self._public_reason(error), gap=Gap.ERROR, cause=Obstacle.STOPPED)

    def _public_reason(self, error: Exception) -> str:
        reason = str(error) or type(error).__name__
        return public_text(reason, self._experiment.repro.root, Secrets.of(self._experiment))
