"""A failing side's run is stored, so that after an edit of the fix only the candidate runs again."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from reproof.environments.context import Context
from reproof.environments.recipes import Recipe, recipe_for
from reproof.errors import Untestable
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.execution.running import check_machine, run_experiment
from reproof.protocol import codec
from reproof.protocol.job import Extras
from reproof.protocol.measures import Measures
from reproof.repro.experiment import Experiment
from reproof.search.prober import facts_behind_a_verdict
from reproof.search.stored import Stored
from reproof.search.used_files import files_used
from reproof.verdict.judge import Judgement, Verdict
from reproof.verdict.observation import Observation


@codec.portable
@dataclass(frozen=True)
class StoredRun:
    """A `RunResult` without what its experiment and its environment give again."""

    time: str
    judgement: Judgement
    chosen: int  # the index of the observation that the judgement comes from
    observations: tuple[Observation, ...]
    repeats: tuple[Verdict, ...]
    through: str | None
    simulated: tuple[str, ...]
    notes: tuple[str, ...]
    log: str
    seconds: float


@dataclass
class Baseline:
    context: Context
    fresh: bool
    _recalled: list[tuple[RunResult, str]] = field(default_factory=list)  # each with the time at which it ran
    _records: list[Stored[StoredRun]] = field(default_factory=list)

    def run(self, experiment: Experiment) -> RunResult:
        has_references = any(signature.references for signature in experiment.bug.signatures)
        if has_references or experiment.edits:  # neither is in any record
            return run_experiment(experiment, self.context)
        try:
            check_machine(experiment, self.context)
            refresh = experiment.overrides.refresh
            with recipe_for(experiment.spec, experiment.own_code, self.context, refresh) as recipe:
                facts = facts_behind_a_verdict(experiment, recipe, self.context)
                stored = Stored(self.context.cache, StoredRun, *facts)
                self._records.append(stored)
                earlier_run = None if self.fresh else stored.read()
                if earlier_run:
                    return self._recall(earlier_run, experiment, recipe)
        except Untestable:  # the run meets the same refusal, and turns it into a verdict
            return run_experiment(experiment, self.context)
        return self._run_and_store(experiment, stored)

    def time_of(self, result: RunResult) -> str | None:
        """None where it ran just now."""
        return next((when for recalled, when in self._recalled if recalled is result), None)

    def forget(self) -> None:
        """The runs that this command has used will be made again by the next."""
        for record in self._records:
            record.forget()

    def _recall(self, run: StoredRun, experiment: Experiment, recipe: Recipe) -> RunResult:
        with recipe.opened() as environment:
            result = RunResult(
                repro=experiment.repro,
                overrides=experiment.overrides,
                experiment=experiment,
                platform=experiment.platform,
                environment=replace(environment, spec=experiment.spec),
                judgement=run.judgement,
                observation=run.observations[run.chosen],
                observations=run.observations,
                repeats=run.repeats,
                through=run.through,
                simulated=run.simulated,
                notes=run.notes,
                log=Path(run.log),
                seconds=run.seconds,
            )
        self._recalled.append((result, run.time))
        return result

    def _run_and_store(self, experiment: Experiment, stored: Stored[StoredRun]) -> RunResult:
        started = time.time_ns()
        result = run_experiment(experiment, self.context, Mode(extras=Extras(track_files=True)))
        shows_a_bug = result.verdict == Verdict.REPRODUCED or (result.offered and not result.signatures)
        files = files_used(result) if shows_a_bug else None
        if files is None:
            stored.forget()
        else:
            stored.write(_to_store(result), files, started)
        return result


def _to_store(result: RunResult) -> StoredRun:
    observations = (replace(seen, measured=Measures(), used=frozenset()) for seen in result.observations)
    return StoredRun(
        time=time.strftime("%Y-%m-%d %H:%M"),
        judgement=result.judgement,
        chosen=result.observations.index(result.observation),
        observations=tuple(observations),
        repeats=result.repeats,
        through=result.through,
        simulated=result.simulated,
        notes=result.notes,
        log=str(result.log),
        seconds=result.seconds,
    )
