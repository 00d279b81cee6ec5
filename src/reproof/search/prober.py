"""Runs an experiment for a search, unless its verdict is stored."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.environments.context import Context
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError, Untestable
from reproof.execution.launch import Mode, launch_for
from reproof.execution.running import run_in
from reproof.protocol.job import Extras
from reproof.repro.bug import KnownBug
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.search.axis import Axis, Conditions, ProbeFunction
from reproof.search.probe import Gap, Probe
from reproof.search.stored import EXISTS, StoredProbe, files_used
from reproof.verdict.judge import Verdict


@dataclass(frozen=True)
class Prober:
    experiment: Experiment
    context: Context
    fresh: bool = False
    crowded: bool = False  # other runs share the machine, so a time-out or a kill is not stored
    confined: bool = False
    beside: Callable[[Environment], AbstractContextManager[object]] = nullcontext  # lasts while a run does
    loads: bool = False  # a probe says which files of the packages it loaded
    seen: dict[str, Probe] | None = None  # what this search has run, which counts even where it cannot be stored

    def probe(self, version: str, recipe: Recipe, bug: KnownBug) -> Probe:
        """Raises `Untestable` where the environment cannot be made, which is never stored."""
        return self.probe_with_files(version, recipe, bug)[0]

    def along(self, axis: Axis) -> ProbeFunction:
        prober = replace(self, loads=axis.needs_loads, seen={} if self.seen is None else self.seen)

        def probe(point: str, conditions: Conditions) -> Probe:
            try:
                with axis.recipe(point, conditions) as recipe:
                    return prober.probe(point, recipe, conditions.bug)
            except ReproofError as error:
                from reproof.environments.install.downloads import TooLarge
                from reproof.environments.python.interpreters import PythonUnreachable

                if isinstance(error, TooLarge):
                    return Probe(point, Verdict.UNTESTABLE, str(error), gap=Gap.TOO_LARGE)
                if isinstance(error, PythonUnreachable):  # another Python may do
                    raise Untestable(str(error)) from None
                raise

        return probe

    def probe_with_files(self, version: str, recipe: Recipe, bug: KnownBug) -> tuple[Probe, set[Path]]:
        """Also gives the user's files that the run used or looked for, unless its verdict was stored."""
        if earlier := self.stored(recipe, bug):
            return replace(earlier, version=version), set()
        experiment = replace(self.experiment, spec=recipe.spec, bug=bug)
        with recipe.opened() as environment, self.beside(environment):
            started = time.time_ns()
            mode = Mode(extras=Extras(track_files=True, track_loads=self.loads), confined=self.confined)
            result = run_in(environment, experiment, self.context, mode)
        probe, files, record = Probe.of(version, result), files_used(result), self._record(recipe, bug)
        if self.seen is not None:
            self.seen[record.key] = probe
        if files is not None and not (self.crowded and probe.strained):
            record.write(probe, files, started)
        return probe, {Path(file.removeprefix(EXISTS)) for file in files or ()}

    def stored(self, recipe: Recipe, bug: KnownBug) -> Probe | None:
        if self.fresh and not self.seen:
            return None
        record = self._record(recipe, bug)
        if (own := (self.seen or {}).get(record.key)) and own.stands_under(bug.evidence or own.held_to):
            return own
        return None if self.fresh else record.read(bug.evidence)

    def _record(self, recipe: Recipe, bug: KnownBug) -> StoredProbe:
        conditions = conditions_of(replace(self.experiment, bug=bug), recipe, self.context, self.confined)
        return StoredProbe(self.context.cache, *conditions, self.loads)


def conditions_of(
    experiment: Experiment, recipe: Recipe, context: Context, confined: bool = False
) -> tuple[object, ...]:
    """All that a verdict depends on, but for the files that the repro reads."""
    experiment = replace(experiment, bug=(bug := replace(experiment.bug, evidence=None)))
    launch = launch_for(Environment(Path(), "", {}), experiment, context)
    variables = {name: value for name, value in launch.variables.items() if name != "PATH"}
    where = experiment.folder, experiment.overrides.platform, confined
    how = launch.job, launch.limits, variables, bug.repeats, bug.first_repeat, bug.until_match, bug.references
    return experiment.repro.source, where, how, recipe.identity()
