"""What is the smallest script that fails as this run does, with none of its data?"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from reproof.commands.capture.command import RecordedFailure, check_program, chosen_failure, others_in, run_recorded
from reproof.commands.capture.file import file_text, kept_in
from reproof.commands.capture.material import Material
from reproof.commands.capture.nan_replays import NanReplayer, chosen_nan, is_a_nan
from reproof.commands.capture.packages import Packages
from reproof.commands.capture.pinning import pins_for
from reproof.commands.capture.plan import Script
from reproof.commands.capture.project import Project
from reproof.commands.capture.reducing import Reducer
from reproof.commands.capture.replaying import Ending, Replay, Replayer
from reproof.commands.capture.searching import Search
from reproof.commands.capture.tidying import laid_out, tidied
from reproof.commands.capture.writing import without_doubts
from reproof.commands.new_file import create, path_for
from reproof.environments.context import Context
from reproof.environments.python.existing import inspect
from reproof.errors import Untestable, UsageError
from reproof.execution.confinement.folders import run_folder
from reproof.guest.kinds.signature import KINDS, Signature
from reproof.progress import Progress, quiet
from reproof.protocol.obstacles import Obstacle
from reproof.protocol.recording import ArrayTerm, CaptureOrder
from reproof.repro.overrides import Overrides
from reproof.repro.values import REPROS_FOLDER
from reproof.verdict.judge import Verdict

DEFAULT_TIMEOUT = 120.0  # seconds for one replay
_IMPORTED_LATE = {"torch._dynamo": "torch/_dynamo/__init__.py"}  # by the first optimizer, which takes seconds


@dataclass(frozen=True, kw_only=True)
class Capture:
    name: str
    status: int  # the command's
    verdict: Verdict = Verdict.UNTESTABLE
    reason: str = ""
    cause: Obstacle | None = None
    path: Path | None = None  # a draft, unless the verdict is `reproduced`
    call: str | None = None
    signature: Signature | None = None
    kept: tuple[str, ...] = ()
    tried: tuple[str, ...] = ()  # the calls that did not fail in the same way
    notes: tuple[str, ...] = ()
    replays: int = 0
    seconds: float = 0.0  # since the command ended


def capture(
    name: str,
    command: Sequence[str],
    *,
    package: str | None = None,
    signature: Signature | None = None,
    keep_values: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    output: IO[str] | None = None,
    progress: Progress = quiet,
) -> Capture:
    """Runs the command once, unconfined, and writes repros/NAME.py. `output` gets what the command prints."""
    path = path_for(name)
    check_program(command)
    signature = Overrides(signature=signature, timeout=timeout).signature  # which checks both
    wants_nan = bool(signature and signature.nan)
    if signature and signature.kind is not KINDS[0] and not wants_nan:
        raise UsageError(f"--{signature.kind.name}: capture records only exceptions and --nan; leave this out")
    if keep_values and path.with_suffix(".values").exists():
        raise UsageError(f"{path.with_suffix('.values')}: already exists; choose another name, or delete it first")
    with run_folder() as folder:
        module = package and package.replace("-", "_").lower()
        order = CaptureOrder(str(folder), module, keep_values, signature is not None and not wants_nan, wants_nan)
        status = run_recorded(command, order, output)
        started = time.monotonic()
        result = Capture(name=path.stem, status=status)
        try:
            failure = chosen_nan(folder, status) if wants_nan else chosen_failure(folder, status, signature)
            capturer = _Capturer(failure, path, folder, package, keep_values, timeout, Context.default(progress))
            result = capturer.run(result)
            if others := others_in(folder, failure):
                note = f"the run also raised {', '.join(others)}; --raises, --match and --where choose among failures"
                result = replace(result, notes=(*result.notes, note))
        except Untestable as reason:
            result = replace(result, reason=str(reason), cause=reason.cause)
    return replace(result, seconds=time.monotonic() - started)


class _Capturer:
    def __init__(
        self,
        failure: RecordedFailure,
        path: Path,
        folder: Path,
        package: str | None,
        keep_values: bool,
        timeout: float,
        context: Context,
    ) -> None:
        recording = failure.recording
        context.progress("reading the recording")
        self._path = path
        self._context = context
        self._failure = failure.raised.name
        self._environment = inspect(recording.python)
        self._notes: list[str] = []
        packages = Packages(recording.search_path, self._environment.python)
        if package and not packages.named(package):
            self._notes.append(f"the command's Python has no package {package}, so any installed one may be used")
        project = Project(recording, path.parents[1])
        values = failure.values if keep_values else None
        self._material = Material(
            recording, project, packages, not package, package and packages.named(package), values
        )
        replayed = folder / "project" / REPROS_FOLDER / path.name
        replayer_class = NanReplayer if is_a_nan(failure) else Replayer
        self._replayer = replayer_class(self._material, self._environment, replayed, timeout, context)

    def run(self, result: Capture) -> Capture:
        progress = self._context.progress
        search = Search(self._material, self._replayer, progress)
        scripts = search.first_scripts()
        if not scripts:
            raise Untestable(self._why_no_script(), Obstacle.NOT_STANDALONE)
        progress("importing")
        reducer = None
        with self._replayer.forking(self._modules_of(scripts), self._uses_a_gpu()):
            found = search.find(scripts)
            if found:
                reducer = Reducer(self._material, self._replayer, found, progress)
                reducer.reduce()
        confirmed = None
        if reducer and reducer.needs_a_real_value:
            self._notes.append("a script failed, but only with one exact number from your data, which was left out")
        elif reducer:
            confirmed = self._confirmed(reducer.best, result)
            if confirmed is None:
                self._notes.append("a script failed while searching, but not in a new process; the bug may be flaky")
        if reducer and confirmed is None:
            search.misses.insert(0, replace(reducer.best, ending=Ending.PASSED))
        result = confirmed or self._draft(search.misses, scripts[0], result)
        if not self._replayer.is_isolated:
            self._notes.append("this host cannot isolate a run, so a replay could read data by an absolute path")
        return replace(result, replays=self._replayer.count, notes=tuple(self._notes))

    def _modules_of(self, scripts: list[Script]) -> list[str]:
        """The script itself is left out: importing it may run the program."""
        project = self._material.project
        names = [module for script in scripts for module, _ in script.usage.project_names]
        libraries = [module for script in scripts for module in script.usage.libraries]
        files = self._material.recording.library_files
        late = [module for module, end in _IMPORTED_LATE.items() if any(file.endswith(end) for file in files)]
        modules = [*libraries, *(name for name in project.with_their_imports(names) if not project.is_the_script(name))]
        if any(map(project.is_the_script, names)):
            modules += [name for name in ("torch", "paddle", "sklearn") if name in project.libraries_imported_by(names)]
        return list(dict.fromkeys([*modules, *late]))

    def _uses_a_gpu(self) -> bool:
        return any(isinstance(part, ArrayTerm) and part.device != "cpu" for part in self._material.parts)

    def _confirmed(self, best: Replay, result: Capture) -> Capture | None:
        script = best.script
        self._context.progress("finding the packages that it needs")
        pins = pins_for(self._material, script, self._replayer, self._context)
        signature = self._replayer.likeness.signature(best.raised, script)
        self._context.progress("confirming the repro in a new process")
        for body in dict.fromkeys([tidied(script.text), laid_out(script.text)]):
            text = file_text(body, script, signature, pins, self._environment.python, self._material.package, False)
            run, replay = self._replayer.run_file(text, script)
            if run.verdict == Verdict.REPRODUCED and replay.ending is Ending.SAME:
                self._notes += [*pins.notes, *self._notes_on(script)]
                reason = f"the repro raises the run's {self._failure} at the same place"
                if isinstance(self._replayer, NanReplayer):
                    reason = "the repro makes a NaN or an infinity in the run's own step"
                    self._notes.append(self._replayer.note)
                return self._written(
                    text, script, replace(result, verdict=run.verdict, reason=reason, signature=signature)
                )
        return None

    def _draft(self, misses: list[Replay], first: Script, result: Capture) -> Capture:
        misses = [replace(miss, script=without_doubts(self._material, miss.script)) for miss in misses]
        best = min(misses, key=lambda miss: miss.ending.value, default=None)
        script = best.script if best else without_doubts(self._material, first)
        pins = pins_for(self._material, script, None, self._context)
        signature = self._replayer.likeness.signature(None, script)
        python = self._environment.python
        text = file_text(tidied(script.text), script, signature, pins, python, self._material.package, True)
        if self._material.values:
            reason = f"even with the real inputs, no call raised the run's {self._failure}; the file is a draft"
        else:
            reason = (
                f"no synthetic input gave the run's {self._failure}, so the file is a draft; "
                "--keep-values saves the real inputs, for use in private"
            )
        tried = tuple(dict.fromkeys(map(_in_words, misses)))
        return self._written(
            text, script, replace(result, reason=reason, cause=Obstacle.NOT_REPLAYED, signature=signature, tried=tried)
        )

    def _written(self, text: str, script: Script, result: Capture) -> Capture:
        create(self._path, text)
        self._replayer.put_values(script, self._path)
        if script.usage.real:
            self._notes.append(f"{self._path.stem}.values beside it has real inputs; do not post that folder")
        return replace(result, path=self._path, call=laid_out(script.call).strip(), kept=kept_in(script))

    def _notes_on(self, script: Script) -> list[str]:
        usage = script.usage
        if usage.copied:
            names = ", ".join(usage.copied)
            return [f"the repro has a copy of {names}, as your script cannot be imported; try a fix there too"]
        if self._material.shows_project and not usage.project_names and self._material.recording.user_modules:
            return ["the repro runs none of your code; a cause in how your code made these inputs is not in it"]
        return []

    def _why_no_script(self) -> str:
        if not self._material.shows_project:
            return (
                f"the run raised {self._failure}, but in no public call of the package that can be made "
                "without your own code; try without --package"
            )
        return f"the run raised {self._failure}, but in no call whose function and arguments a script could make again"


def _in_words(miss: Replay) -> str:
    call = laid_out(miss.script.call).strip()
    if miss.ending is Ending.PASSED:
        return f"{call} returned"
    if miss.ending is Ending.BLOCKED:
        return f"{call} could not be replayed: {miss.obstacle}"
    return f"{call} raised another error, {miss.raised.name if miss.raised else 'unknown'}"
