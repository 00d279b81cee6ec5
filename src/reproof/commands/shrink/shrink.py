"""What is the least that still shows this bug?"""

import contextlib
import time
from dataclasses import dataclass, replace
from pathlib import Path

from reproof.commands.output_file import OutputFile, body_of, check_destination
from reproof.commands.shrink.dropping import fewest_requirements
from reproof.commands.shrink.layout import spaced, without_comments
from reproof.commands.shrink.reducer import Reducer
from reproof.commands.shrink.trials import Trials
from reproof.commands.source_text import SourceText
from reproof.environments.cache.store import write_atomically
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.execution.forking import ForkFailed
from reproof.execution.result import RunResult
from reproof.guest.kinds.signature import Signature
from reproof.progress import Progress, quiet
from reproof.protocol.obstacles import Obstacle, check_cause
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.requirements import name_of
from reproof.repro.targets import Target, load, refuse_a_projects_test
from reproof.repro.values import Repro
from reproof.verdict.identity import is_self_checking
from reproof.verdict.judge import Verdict


@dataclass(frozen=True, kw_only=True)
class Shrinking:
    repro: Repro
    path: Path | None = None  # None where nothing was written
    verdict: Verdict = Verdict.UNTESTABLE  # of the result in a new process; or, with no result, of the original
    problem: str | None = None
    cause: Obstacle | None = None  # of the problem
    lines_before: int = 0  # of code
    lines_after: int = 0
    dropped: tuple[str, ...] = ()  # requirements
    learned: Signature | None = None
    tries: int = 0
    notes: tuple[str, ...] = ()
    seconds: float = 0.0

    def __post_init__(self) -> None:
        check_cause(bool(self.problem), self.cause)


def shrink(
    target: Target,
    output: Path | str,
    overrides: Overrides | None = None,
    *,
    good: tuple[str, ...] = (),
    force: bool = False,
    progress: Progress = quiet,
) -> Shrinking:
    """`output` holds the best version so far from the start. With the `good` requirements, every version must pass."""
    started = time.monotonic()
    experiment = resolve(target, overrides)
    refuse_a_projects_test(experiment.repro, "shrink")
    path = check_destination(experiment.repro, output, force)
    _refuse_what_cannot_shrink(experiment)
    fixed = None
    if good:
        requirements = experiment.overrides.requirements + good
        fixed = experiment.with_overrides(requirements=requirements, checkout=None, patch=None)
    context = Context.default(progress)
    try:
        with Trials(experiment, context) as trials:
            result = _Shrinker(experiment, trials, path, context).run(fixed)
    except Untestable as reason:
        result = Shrinking(repro=experiment.repro, problem=str(reason), cause=reason.cause)
    return replace(result, seconds=time.monotonic() - started)


def _refuse_what_cannot_shrink(experiment: Experiment) -> None:
    for signature in experiment.bug.signatures:
        if not signature.kind.can_shrink:
            kind = signature.kind.name
            raise UsageError(f"shrink: a smaller script is too quick to time, so `{kind}` cannot be shrunk")
    try:
        SourceText(body_of(experiment.repro))
    except SyntaxError as error:
        path = experiment.repro.path
        raise UsageError(f"{path}: cannot be parsed: {error.msg}; mend it, or run Reproof on its Python") from None


class _Shrinker:
    def __init__(self, experiment: Experiment, trials: Trials, path: Path, context: Context) -> None:
        self._experiment = experiment
        self._trials = trials
        self._path = path
        self._context = context
        self._secrets = Secrets.of(experiment)
        self._requirements = experiment.spec.requirements

    def run(self, fixed: Experiment | None) -> Shrinking:
        repro = self._experiment.repro
        trials = self._trials
        self._context.progress(f"running {repro.name}")
        original = trials.run_original()
        if original.verdict != Verdict.REPRODUCED:
            cause = original.cause or Obstacle.NEVER_FAILED
            return Shrinking(repro=repro, verdict=original.verdict, problem=_why_not_the_bug(original), cause=cause)
        trials.set_the_standard(original, fixed)

        text = body_of(repro)
        self._save(text)
        smallest = self._reduce(text, original)
        self._context.progress("dropping requirements")
        self._requirements = fewest_requirements(smallest, trials)
        self._context.progress("confirming the result in a new process")
        output = self._save(spaced(smallest))
        confirmation = trials.run_written(output.experiment_of(load(self._path)))
        dropped = [line for line in self._experiment.spec.requirements if line not in self._requirements]
        return Shrinking(
            repro=repro,
            path=self._path,
            verdict=confirmation.verdict,
            problem=self._why_not_confirmed(confirmation),
            cause=None if confirmation.verdict == Verdict.REPRODUCED else Obstacle.NOT_STANDALONE,
            lines_before=without_comments(text).count("\n"),
            lines_after=without_comments(smallest).count("\n"),
            dropped=tuple(map(name_of, dropped)),
            learned=trials.bug.learned,
            tries=trials.count,
            notes=(*trials.notes, *output.notes),
        )

    def _reduce(self, text: str, original: RunResult) -> str:
        trials = self._trials
        text = self._without_comments(text)
        if trials.bad.can_fork(original):
            smallest = self._reduce_by_forking(text, original)
            if smallest is not None:
                return smallest
        trials.start_again(original)
        reducer = self._reducer(text, original)
        reducer.reduce_opening()
        reducer.reduce_body(trials.are_slow)
        reducer.reduce_opening()
        return reducer.source.text

    def _without_comments(self, text: str) -> str:
        """A signature's `where` is searched in whole source lines, so it may match a comment."""
        bare = without_comments(text)
        names_a_place = any(signature.names_a_place for signature in self._trials.bug.signatures)
        if names_a_place and not self._holds(bare):
            return without_comments(text, keep_trailing=True)
        return bare

    def _reduce_by_forking(self, text: str, original: RunResult) -> str | None:
        """None if forks do not stand in for new processes here."""
        forked = self._reduce_body_in_forks(self._reducer(text, original))
        if forked is None:
            return None
        # Every fork has run the opening, so only new processes can try without parts of it.
        self._trials.limit_time_by(original)
        reducer = self._reducer(forked, original)
        reducer.reduce_opening()
        if reducer.source.text != forked or self._holds(forked):
            return reducer.source.text
        self._trials.notes.append("forked tries did not hold in a new process, so every try got its own")
        self._save(text)
        return None

    def _reduce_body_in_forks(self, reducer: Reducer) -> str | None:
        trials = self._trials
        text = reducer.source.text
        with contextlib.suppress(ForkFailed), trials.forking(text[: reducer.source.opening_end()]):
            if self._holds(text) and trials.best:
                trials.limit_time_by(trials.best)
                reducer.reduce_body(trials.are_slow)
                return reducer.source.text
        return None

    def _reducer(self, text: str, original: RunResult) -> Reducer:
        self_checking = is_self_checking(original.judgement, original.repro.path)
        return Reducer(text, self._holds, self_checking, self._trials.failing_lines)

    def _holds(self, text: str) -> bool:
        if not self._trials.holds(text):
            return False
        self._save(text)
        lines = text.count("\n")
        self._context.progress(f"{lines} lines left after {self._trials.count} tries")
        return True

    def _save(self, text: str) -> OutputFile:
        output = OutputFile(self._experiment, self._trials.bug, self._secrets)
        script = output.clean_script(text)
        if supplying_code := output.supplying_code():
            script = SourceText(script).with_first_statements(f"import os\nimport sys\n\n{supplying_code}\n")
        uv_table = {"constraint-dependencies": self._experiment.spec.constraints}
        header = output.header(self._trials.bad.environment, self._requirements, self._path.parent, uv_table)
        write_atomically(self._path, header + script)
        return output

    def _why_not_confirmed(self, confirmation: RunResult) -> str | None:
        if confirmation.verdict == Verdict.REPRODUCED:
            return None
        problem = f"the result is {confirmation.verdict} in a new process: {confirmation.judgement.failure}"
        if self._path.parent != self._experiment.repro.path.parent:
            problem += "; it may need the files beside the original"
        return problem


def _why_not_the_bug(original: RunResult) -> str:
    problem = f"the original is {original.verdict}: {original.judgement.failure or original.reason}"
    return f"{problem}; {original.judgement.lacked}" if original.judgement.lacked else problem
