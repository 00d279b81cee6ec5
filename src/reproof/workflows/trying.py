"""Runs versions of one file in its place, without touching it."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.environments.workshop import Workshop
from reproof.model.environment import Environment
from reproof.model.observation import Observation
from reproof.model.outline import outline
from reproof.model.overrides import Overrides
from reproof.model.repro import Repro
from reproof.model.verdict import Judgement, Verdict, judge
from reproof.running.forks import Forks, forks_after
from reproof.running.log import Log
from reproof.running.observing import Experiment, Watch, observe
from reproof.running.variables import THREAD_COUNTS
from reproof.workflows.run import experiment_for


@dataclass(frozen=True)
class Try:
    judgement: Judgement
    observation: Observation
    seconds: float


@contextlib.contextmanager
def twin_of(repro: Repro) -> Iterator[Repro]:
    """A file of the same name, among links to all that is around the original."""
    with tempfile.TemporaryDirectory(prefix="reproof-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve() / (repro.root.name or "root")
        path = root / repro.path.relative_to(repro.root)
        path.parent.mkdir(parents=True)
        for original in {*repro.root.iterdir(), *repro.path.parent.iterdir()} - {repro.path, repro.path.parent}:
            (root / original.relative_to(repro.root)).symlink_to(original)
        yield replace(repro, path=path)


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
        self.twin.path.write_text(text, encoding="utf-8")
        experiment, tries = self._experiment(text), list[Try]()
        needs = self.overrides.device == "cuda", self.environment.tree is not None
        for repeat in range(self.overrides.repeat or self.twin.repeat or 1):
            started, observation = time.monotonic(), observe(experiment, repeat, self.log)
            judgement = judge(observation, self.overrides.signatures_of(self.twin), *needs)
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
        experiment, folders = self._experiment(""), [self.twin.path.parent, self.twin.root]
        with forks_after(opening, self.twin.path, folders, experiment.python, experiment.variables, self.log) as forks:
            self.forks = forks
            try:
                yield
            finally:
                self.forks, self.limit = None, None

    def _experiment(self, text: str) -> Experiment:
        kind = replace(self.twin.outline, is_idle=outline(text).is_idle, controls=outline(text).controls)
        experiment = experiment_for(self.environment, replace(self.twin, outline=kind), self.overrides, self.workshop)
        limits = replace(experiment.limits, timeout=self.limit or experiment.limits.timeout)
        return replace(experiment, limits=limits, watch=Watch(values=True), forks=self.forks)
