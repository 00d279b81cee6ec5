"""Runs versions of one file in its place, confined, without touching it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reproof.environments.context import Context
from reproof.execution.forking import Forks
from reproof.execution.forks import forks_after
from reproof.execution.launch import Mode, launch_for
from reproof.execution.log import Log
from reproof.execution.result import RunResult
from reproof.execution.running import run_in
from reproof.execution.variables import THREAD_COUNTS
from reproof.protocol.job import Extras
from reproof.repro.bug import KnownBug
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.outline import outline


@dataclass
class TrialEnvironment:
    """The bad environment, or the good one."""

    experiment: Experiment
    environment: Environment
    context: Context
    log: Log
    forks: Forks | None = None
    limit: float | None = None  # seconds: a cut can leave a loop with no end

    def run_original(self, bug: KnownBug) -> RunResult:
        """The file is unedited, so this run may leave bytecode in the environment, which speeds up the tries."""
        mode = Mode(extras=Extras(checked_values=True), log=self.log)
        return run_in(self.environment, replace(self.experiment, bug=bug), self.context, mode)

    def run(self, text: str, bug: KnownBug) -> RunResult:
        return run_in(self.environment, replace(self._with_source(text), bug=bug), self.context, self._mode())

    def can_fork(self, original: RunResult) -> bool:
        """A copy matches a new process only with one thread, one seed and no CUDA.

        Windows has no fork, and on macOS the system's libraries may crash in one once they have been used.
        """
        if original.platform != "linux" or original.observation.used_cuda or original.experiment.bug.repeats > 1:
            return False
        if any(signature.kind.concludes for signature in original.signatures):  # a copy gives other measures
            return False
        variables = launch_for(self.environment, self.experiment, self.context).variables
        return all(variables[name] == "1" for name in THREAD_COUNTS)

    @contextlib.contextmanager
    def forking(self, opening: str) -> Iterator[None]:
        launch = launch_for(self.environment, self._with_source(opening), self.context, self._mode())
        with forks_after(opening, launch, self.log) as self.forks:
            try:
                yield
            finally:
                self.forks = None
                self.limit = None

    def _mode(self) -> Mode:
        return Mode(
            extras=Extras(checked_values=True),
            edited=True,
            forks=self.forks,
            timeout=self.limit,
            log=self.log,
        )

    def _with_source(self, text: str) -> Experiment:
        repro = self.experiment.repro
        edited_outline = replace(outline(text), is_script=repro.outline.is_script)
        return replace(self.experiment, repro=replace(repro, source=text, outline=edited_outline))
