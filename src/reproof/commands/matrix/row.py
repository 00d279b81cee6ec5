"""One row of a matrix: a search that wants every cell, and reports a broken one as a gap."""

from collections.abc import Iterator
from dataclasses import replace

from reproof.commands.matrix.executor import Executor, Job
from reproof.commands.matrix.redaction import public_text
from reproof.commands.matrix.results import Cell, Row
from reproof.environments.install.downloads import TooLarge
from reproof.errors import Untestable
from reproof.repro.experiment import Experiment
from reproof.search.axes.releases import Releases
from reproof.search.axis import Conditions
from reproof.search.engine import Search, Task
from reproof.search.probe import Gap, Probe
from reproof.verdict.judge import JUDGED, Verdict


class RowSearch:
    def __init__(self, experiment: Experiment, axis: Releases, newest: int | None, executor: Executor) -> None:
        self._experiment, self._axis, self._executor = experiment, axis, executor
        self._search = Search(axis, self._probe, experiment.bug, every_point=True)
        self._seed = axis.pinned if experiment.repro.expect == "reproduced" else None
        chosen = axis.points[-(newest or len(axis.points)) :]
        self._wanted = [point for point in reversed(axis.points) if point in chosen or point == axis.pinned]

    def rounds(self) -> Iterator[list[tuple[int, Task]]]:
        """Each task with the age of its release, counted from the newest. -1 for what others wait for."""

        def missing() -> list[str]:
            known = self._search.probes
            return [point for point in self._wanted if point not in known]

        ages = {point: age for age, point in enumerate(self._wanted)}
        for tasks in self._search.rounds(self._seed, missing):
            yield [(ages.get(task.point or "", -1), task) for task in tasks]

    def row(self) -> Row:
        search, probes = self._search, self._search.probes
        seed, seen = probes.get(self._seed or ""), {probe.minor for probe in search.bad()}
        problem = search.problem if search.settled and not seen else None
        # Until the bug has been seen on its Python, an unfinished row's pass may still be taken back.
        sure = search.settled and not (problem and seed and seed.gap)
        cells = [self._cell(point, probes.get(point), sure, seen) for point in self._axis.points]
        if search.settled and not any(cell.verdict in JUDGED for cell in cells):
            problem = problem or "no release could be judged"
        return Row(
            repro=self._experiment.repro,
            package=self._axis.package,
            pinned=self._axis.pinned,
            cells=tuple(cells),
            deps=search.conditions.deps,
            learned=search.bug.learned,
            problem=problem,
            error=seed.reason if seed and seed.gap == Gap.ERROR and seed.version not in self._wanted else None,
            notes=tuple(sorted(search.notes)),
            experiment=self._experiment,
        )

    def _cell(self, point: str, probe: Probe | None, sure: bool, seen: set[str | None]) -> Cell:
        cell = Cell(point, None, yanked=self._axis.releases[point].yanked)
        if point not in self._wanted:
            return replace(cell, gap=Gap.NOT_SELECTED, why="it is not among the newest releases")
        if probe is None:
            return replace(cell, gap=Gap.UNFINISHED, why="it was interrupted")
        if probe.verdict == Verdict.ABSENT and not sure and probe.minor not in seen:
            return replace(cell, gap=Gap.UNFINISHED, why="it was not shown that the bug can appear there")
        if probe.gap:
            return replace(cell, gap=probe.gap, why=probe.reason)
        deps, uploaded = self._search.conditions.deps, self._axis.releases[point].pythons.get(probe.minor or "")
        return replace(cell, probe=probe, deps="latest" if deps == "dated" and not uploaded else deps)

    def _probe(self, point: str, conditions: Conditions) -> Probe:
        """One broken cell does not end the matrix, whatever broke it."""
        root, secrets = self._experiment.repro.root, self._experiment.overrides.pass_env
        try:
            with self._axis.recipe(point, conditions) as recipe:
                experiment = replace(self._experiment, spec=recipe.spec, bug=conditions.bug)
                job = Job(experiment, self._axis.package, point, recipe.refresh, self._axis.download_size(point))
                return self._executor.judge(job)
        except TooLarge as reason:
            return Probe(point, Verdict.UNTESTABLE, public_text(str(reason), root, secrets), gap=Gap.TOO_LARGE)
        except Untestable as reason:
            raise Untestable(public_text(str(reason), root, secrets)) from None
        except Exception as error:
            if self._axis.context.cancelled.is_set():
                raise
            said = public_text(str(error) or type(error).__name__, root, secrets)
            return Probe(point, Verdict.UNTESTABLE, said, gap=Gap.ERROR)
