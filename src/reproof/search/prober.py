"""Runs an experiment for a search, unless its verdict is stored."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.environments.context import Context
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError, Untestable
from reproof.execution.launch import Mode, launch_for
from reproof.execution.running import run_in
from reproof.protocol.job import Extras
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import KnownBug
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.search.axis import Axis, Conditions, ProbeFunction
from reproof.search.probe import Gap, Probe
from reproof.search.stored import StoredProbe
from reproof.search.used_files import files_used
from reproof.verdict.judge import Verdict


@dataclass(frozen=True)
class Prober:
    experiment: Experiment
    context: Context
    fresh: bool = False
    crowded: bool = False  # other runs share the machine, so a time-out or a kill is not stored
    before_run: Callable[[], None] = lambda: None  # once its environment is built
    tracks_loads: bool = False  # a probe says which files of the packages it loaded
    recent_probes: dict[str, Probe] | None = None  # of this command, reused even where they cannot be stored

    def along(self, axis: Axis) -> ProbeFunction:
        recent_probes = {} if self.recent_probes is None else self.recent_probes
        prober = replace(self, tracks_loads=axis.hints.needs_loaded_files, recent_probes=recent_probes)

        def probe(point: str, conditions: Conditions) -> Probe:
            try:
                with axis.recipe(point, conditions) as recipe:
                    return prober.probe(point, recipe, conditions.bug)
            except ReproofError as error:
                return _after_an_error(point, error)

        return probe

    def probe(self, version: str, recipe: Recipe, bug: KnownBug) -> Probe:
        """Raises `Untestable` where the environment cannot be made, which is never stored."""
        return self.probe_with_files(version, recipe, bug)[0]

    def probe_with_files(self, version: str, recipe: Recipe, bug: KnownBug) -> tuple[Probe, set[Path]]:
        """Also gives the user's files that the run used or looked for, unless its verdict was stored."""
        earlier = self.stored(recipe, bug)
        if earlier:
            return replace(earlier, version=version), set()

        experiment = replace(self.experiment, spec=recipe.spec, bug=bug)
        mode = Mode(extras=Extras(track_files=True, track_loads=self.tracks_loads))
        with recipe.opened() as environment:
            self.before_run()
            started = time.time_ns()
            result = run_in(environment, experiment, self.context, mode)
        probe = Probe.of(version, result)
        record = self._record_for(recipe, bug)
        if self.recent_probes is not None:
            self.recent_probes[record.key] = probe
        files = files_used(result)
        if files is None:
            return probe, set()
        if not (self.crowded and probe.strained):
            record.write(probe, files, started)
        return probe, set(map(Path, files.read | files.looked_at))

    def stored(self, recipe: Recipe, bug: KnownBug) -> Probe | None:
        if self.fresh and not self.recent_probes:
            return None
        record = self._record_for(recipe, bug)
        recent = self.recent_probes.get(record.key) if self.recent_probes else None
        if recent and (bug.evidence is None or recent.stands_under(bug.evidence)):
            return recent
        return None if self.fresh else record.read(bug.evidence)

    def _record_for(self, recipe: Recipe, bug: KnownBug) -> StoredProbe:
        facts = facts_behind_a_verdict(replace(self.experiment, bug=bug), recipe, self.context)
        return StoredProbe(self.context.cache, *facts, self.tracks_loads)


def facts_behind_a_verdict(experiment: Experiment, recipe: Recipe, context: Context) -> tuple[object, ...]:
    """All that a verdict depends on, but for the files that the repro reads and the evidence that it is held to."""
    bug = replace(experiment.bug, evidence=None)
    launch = launch_for(Environment(Path(), "", {}), replace(experiment, bug=bug), context)
    variables = {name: value for name, value in launch.variables.items() if name != "PATH"}
    return (
        experiment.repro.source,
        experiment.folder,
        experiment.overrides.platform,
        experiment.isolated,
        launch.job,
        launch.limits,
        variables,
        launch.saving and launch.saving.files.digest,
        (bug.repeats, bug.first_repeat, bug.until_match),
        bug.references,
        recipe.identity(),
    )


def _after_an_error(point: str, error: ReproofError) -> Probe:
    """A search steps around a download that is too large, and around a Python that cannot be fetched."""
    # These modules are slow to import, and a search along stored verdicts does without them.
    from reproof.environments.install.downloads import TooLarge
    from reproof.environments.python.interpreters import PythonUnreachable

    if isinstance(error, TooLarge):
        return Probe(point, Verdict.UNTESTABLE, str(error), gap=Gap.TOO_LARGE, cause=error.cause)
    if isinstance(error, PythonUnreachable):
        raise Untestable(str(error), Obstacle.NO_PYTHON) from None
    raise error
