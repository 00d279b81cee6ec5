"""Runs scripts in the user's environment, isolated, beside a copy of the project's code that has none of the data."""

import contextlib
import enum
import pickle
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.commands.capture.likeness import Likeness
from reproof.commands.capture.material import Material
from reproof.commands.capture.plan import Origin, Script
from reproof.commands.shrink.candidates import TrialEnvironment
from reproof.environments.context import Context
from reproof.execution.forking import ForkFailed
from reproof.execution.launch import Mode
from reproof.execution.log import Log
from reproof.execution.result import RunResult
from reproof.execution.running import run_in
from reproof.processes.host import this_host
from reproof.progress import quiet
from reproof.protocol.failure import Raised
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.values import HOST, REPROS_FOLDER


class Ending(enum.Enum):
    SAME = enum.auto()
    PASSED = enum.auto()
    OTHER = enum.auto()  # another exception
    BLOCKED = enum.auto()  # it wanted a file, took too long, or crashed. Other values would not help


@dataclass(frozen=True)
class Replay:
    script: Script
    ending: Ending
    raised: Raised | None = None
    origin: Origin | None = None  # of the line that failed
    obstacle: str = ""


class Replayer:
    def __init__(
        self, material: Material, environment: Environment, repro: Path, timeout: float, context: Context
    ) -> None:
        """`repro` is the scripts' place, in the repros/ of a new and private folder."""
        self._material = material
        self._folder = repro.parents[1]
        self._repro = repro
        self._timeout = timeout
        self._context = replace(context, progress=quiet)
        self._replays: dict[str, Replay] = {}
        self.count = 0
        self.is_isolated = this_host(for_isolation=True).can_isolate
        self.likeness = Likeness(material.recording, self._folder, repro)
        (self._folder / REPROS_FOLDER).mkdir(parents=True)
        if material.shows_project:
            material.project.copy_to(self._folder)
        self._environment = replace(environment, checkout=self._folder)
        self._log = Log(self._folder.parent, "replays")
        self._trials = TrialEnvironment(self._experiment_of(""), self._environment, self._context, self._log)

    @contextlib.contextmanager
    def forking(self, modules: Iterable[str], uses_a_gpu: bool) -> Iterator[None]:
        """Inside, these modules are imported only once."""
        folders = self._material.project.search_folders(modules)
        opening = ["import sys", f"sys.path += {folders!r}"]
        opening += [f"try:\n    import {module}\nexcept BaseException:\n    pass" for module in modules]
        with contextlib.ExitStack() as stack:
            if HOST == "linux" and not uses_a_gpu:
                with contextlib.suppress(ForkFailed):
                    stack.enter_context(self._trials.forking("\n".join(opening)))
            yield
        self._replays.clear()

    def replay(self, script: Script) -> Replay:
        if script.text not in self._replays:
            self.count += 1
            self.put_values(script, self._repro)
            try:
                result = self._trials.run(script.text, self._trials.experiment.bug)
            except ForkFailed:
                self._trials.forks = None
                result = self._trials.run(script.text, self._trials.experiment.bug)
            self._replays[script.text] = self._replay_of(script, result)
        return replace(self._replays[script.text], script=script)

    def run_file(self, text: str, script: Script) -> tuple[RunResult, Replay]:
        """As `reproof run` would, in a new process."""
        self.count += 1
        self.put_values(script, self._repro)
        result = run_in(self._environment, self._experiment_of(text), self._context, Mode(log=self._log))
        return result, self._replay_of(script, result)

    def put_values(self, script: Script, repro: Path) -> None:
        """The real values that the script reads, in a folder that only the user can open and that git leaves out."""
        if not script.usage.real or self._material.values is None:
            return
        folder = repro.with_suffix(".values")
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
        for name, value in script.usage.real.items():
            file = folder / f"{name}.pickle"
            file.touch(mode=0o600)
            if value is None:
                shutil.copyfile(self._material.values / file.name, file)
            else:
                file.write_bytes(pickle.dumps(value, protocol=4))

    def _experiment_of(self, text: str) -> Experiment:
        self._repro.write_text(text or "pass\n", encoding="utf-8")
        python = self._material.recording.python
        overrides = Overrides(interpreter=python, isolated=self.is_isolated, timeout=self._timeout)
        return replace(resolve(self._repro, overrides), folder=self._folder)

    def _replay_of(self, script: Script, result: RunResult) -> Replay:
        observation = result.observation
        failures = [failure for failure in observation.failures if not failure.caught]
        if not failures:
            obstacle = observation.hindered or observation.untestable
            return Replay(script, Ending.BLOCKED if obstacle else Ending.PASSED, obstacle=obstacle or "")
        failure = failures[-1]
        raised = failure.chain[0] if failure.chain else None
        frames = raised.frames if raised else failure.stack
        line = next((frame.line for frame in frames if frame.path == self._repro.as_posix()), 0)
        origin = script.origins[line - 1] if 0 < line <= len(script.origins) else None
        if raised is None:
            return Replay(script, Ending.BLOCKED, None, origin, failure.ending)
        if observation.hindered or "builtins.FileNotFoundError" in raised.types:
            return Replay(script, Ending.BLOCKED, raised, origin, "it reads a file")
        ending = Ending.SAME if self.likeness.is_same(raised, script) else Ending.OTHER
        return Replay(script, ending, raised, origin)
