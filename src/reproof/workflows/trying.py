"""Runs versions of one file in its place, without touching it."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reproof.environments.workshop import Workshop
from reproof.model.environment import Environment
from reproof.model.observation import Observation
from reproof.model.outline import outline
from reproof.model.overrides import Overrides
from reproof.model.repro import Repro
from reproof.model.verdict import Judgement, Verdict, judge
from reproof.running.forks import Forks, forks_after
from reproof.running.log import Log
from reproof.running.observing import observe
from reproof.running.process import Launch
from reproof.running.variables import THREAD_COUNTS
from reproof.workflows.run import criteria_for, experiment_for


@dataclass(frozen=True)
class Try:
    judgement: Judgement
    observation: Observation
    seconds: float


@dataclass
class Bench:
    twin: Repro
    environment: Environment
    overrides: Overrides
    workshop: Workshop
    log: Log
    forks: Forks | None = None
    limit: float | None = None  # seconds: a cut can leave a loop with no end

    def run(self, text: str) -> Try:
        """The first repeat that matches, or else the last one that fails."""
        experiment, tries = self._experiment(text), list[Try]()
        criteria = criteria_for(self.environment, replace(self.twin, source=text), self.overrides, experiment)
        kind = replace(outline(text), is_script=self.twin.outline.is_script)
        for repeat in range(self.overrides.repeat or self.twin.repeat or 1):
            started, observation = time.monotonic(), observe(experiment, kind, repeat, self.log)
            judgement = judge(observation, criteria)
            tries.insert(0, Try(judgement, observation, time.monotonic() - started))
            if judgement.verdict == Verdict.REPRODUCED:
                break
        return min(tries, key=lambda each: list(Verdict).index(each.judgement.verdict))

    def can_fork(self, seen: Try) -> bool:
        """A copy matches a new process only with one thread, one seed and no CUDA."""
        experiment = self._experiment("")
        single = all(experiment.variables[name] == "1" for name in THREAD_COUNTS)
        once = (self.overrides.repeat or self.twin.repeat or 1) == 1
        return single and once and not seen.observation.used_cuda and experiment.platform.name != "windows"

    @contextlib.contextmanager
    def forking(self, opening: str) -> Iterator[None]:
        with forks_after(opening, self._experiment(opening), self.log) as forks:
            self.forks = forks
            try:
                yield
            finally:
                self.forks, self.limit = None, None

    def _experiment(self, text: str) -> Launch:
        experiment = experiment_for(self.environment, self.twin, self.overrides, self.workshop)
        limits = replace(experiment.limits, timeout=self.limit or experiment.limits.timeout)
        access = replace(experiment.access, confined=True, shared=(), edits={self.twin.path: text})
        return replace(
            experiment, limits=limits, access=access, job={**experiment.job, "values": True}, forks=self.forks
        )
