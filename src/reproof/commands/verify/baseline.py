"""The baseline's run is stored, so that after an edit of the fix only the candidate runs again."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from reproof.environments.context import Context
from reproof.environments.recipes import recipe_for
from reproof.errors import Untestable
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.execution.running import check_machine, run_experiment
from reproof.protocol import codec
from reproof.protocol.job import Extras
from reproof.protocol.measures import Measures
from reproof.repro.experiment import Experiment
from reproof.search.prober import conditions_of
from reproof.search.stored import Stored, files_used
from reproof.verdict.judge import Verdict

_FIELDS = ("judgement", "observation", "observations", "repeats", "through", "simulated", "notes", "seconds")


@dataclass
class Baseline:
    context: Context
    fresh: bool
    recalled: list[tuple[RunResult, str]] = field(default_factory=list)  # each with the time at which it ran

    def run(self, experiment: Experiment) -> RunResult:
        if any(each.references for each in experiment.bug.signatures):  # their runs are in no record
            return run_experiment(experiment, self.context)
        try:
            check_machine(experiment, self.context)
            refresh = experiment.overrides.refresh
            with recipe_for(experiment.spec, experiment.own_code, self.context, refresh) as recipe:
                stored = Stored(self.context.cache, "baseline", *conditions_of(experiment, recipe, self.context))
                if not self.fresh and (record := stored.read()):
                    with recipe.opened() as environment:
                        environment = replace(environment, spec=experiment.spec)
                    given = {"repro": experiment.repro, "overrides": experiment.overrides, "environment": environment}
                    facts: dict[str, Any] = {**codec.read(record["result"], dict), **given, "log": Path(record["log"])}
                    result = RunResult(**facts, platform=experiment.platform, experiment=experiment)
                    self.recalled.append((result, record["time"]))
                    return result
        except Untestable:  # which the run reports as it should
            return run_experiment(experiment, self.context)
        return self._run_and_store(experiment, stored)

    def time_of(self, result: RunResult) -> str | None:
        """None where it ran just now."""
        return next((when for each, when in self.recalled if each is result), None)

    def _run_and_store(self, experiment: Experiment, stored: Stored) -> RunResult:
        started = time.time_ns()
        result = run_experiment(experiment, self.context, Mode(extras=Extras(track_files=True)))
        shows_a_bug = result.verdict == Verdict.REPRODUCED or (result.offered and not result.signatures)
        if shows_a_bug and (files := files_used(result)) is not None:
            observations = tuple(replace(each, measured=Measures(), used=frozenset()) for each in result.observations)
            plain = replace(
                result, observation=replace(result.observation, measured=Measures()), observations=observations
            )
            facts = codec.write({name: getattr(plain, name) for name in _FIELDS})
            record = {"result": facts, "log": str(result.log), "time": time.strftime("%Y-%m-%d %H:%M")}
            stored.write(record, files, started)
        elif self.fresh:
            stored.write({}, (), started)  # an earlier record no longer holds
        return result
