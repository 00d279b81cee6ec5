"""Runs versions of one file in its place, without touching it."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reproof.environments.context import Context
from reproof.repro.environment import Environment
from reproof.guest.observation import Observation
from reproof.repro.outline import outline
from reproof.repro.overrides import Overrides
from reproof.repro.values import Repro
from reproof.verdict.judge import Judgement, Verdict, judge
from reproof.execution.forks import Forks, forks_after
from reproof.execution.log import Log
from reproof.execution.observing import observe
from reproof.execution.process import Launch
from reproof.execution.variables import THREAD_COUNTS
from reproof.execution.running import criteria_for, experiment_for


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
    context: Context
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
        experiment = experiment_for(self.environment, self.twin, self.overrides, self.context)
        limits = replace(experiment.limits, timeout=self.limit or experiment.limits.timeout)
        access = replace(experiment.access, confined=True, shared=(), edits={self.twin.path: text})
        return replace(
            experiment, limits=limits, access=access, job={**experiment.job, "values": True}, forks=self.forks
        )
