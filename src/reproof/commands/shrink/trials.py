"""Decides whether a smaller text still shows the same bug, and not a mistake of its own."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from reproof.commands.shrink.candidates import TrialEnvironment
from reproof.commands.shrink.fixed_release import later_releases
from reproof.commands.shrink.slicing import behind_the_check, fingerprints
from reproof.commands.source_text import SourceText, statements_in
from reproof.environments.context import Context
from reproof.errors import IndexUnreachable, Untestable
from reproof.execution.log import Log
from reproof.execution.result import RunResult
from reproof.execution.running import environment_for
from reproof.guest.kinds.signature import Signature, hang_limit
from reproof.progress import quiet
from reproof.protocol.obstacles import Obstacle
from reproof.repro.experiment import Experiment
from reproof.verdict.identity import identity_of, is_self_checking
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import establish

_SLOW = 1.0  # seconds for one try, above which sizes are lowered before anything else


class Trials(contextlib.ExitStack):
    """It keeps its environments open until it is closed."""

    def __init__(self, experiment: Experiment, context: Context) -> None:
        super().__init__()
        self._context = context
        self._log = Log(context.cache.folder("logs"), f"{experiment.repro.name}-shrink")
        self.bad = self.open(experiment)
        self.bug = replace(experiment.bug, until_match=True)
        self.count = 0
        self.notes: list[str] = []
        self.best: RunResult | None = None  # the run of the smallest text so far
        self._good: TrialEnvironment | None = None
        self._identity: tuple[object, ...] = ()  # of the original failure
        self._compares_values = False
        self._fixed_statements: Counter[str] = Counter()  # no version may lose or change these

    def open(self, experiment: Experiment) -> TrialEnvironment:
        environment = self.enter_context(environment_for(experiment, self._context))
        return TrialEnvironment(experiment, environment, replace(self._context, progress=quiet), self._log)

    def run_original(self) -> RunResult:
        """Learns a signature if there is none. It accepts any numbers, as a message often quotes a size."""
        bug, original = establish(self.bad.run_original, self.bug, Signature.with_any_numbers)
        self.bug = replace(bug, evidence=None)  # the evidence is of the original's lines, which are about to change
        return original

    def set_the_standard(self, original: RunResult, fixed: Experiment | None) -> None:
        """Note what every version must share with the original, and find a release on which it must pass."""
        self.notes += original.observation.notes
        self._good = self._open_fixed(original, fixed) if fixed else self._find_fixed(original)
        if self._good is None:
            self._refuse_loose_signatures()
            self._compares_values = _fails_its_own_check(original)
        self._identity = self._identity_of(original)
        if self._compares_values:
            if self._identity_of(self.bad.run_original(self.bug)) != self._identity:
                raise Untestable(
                    "the script's own check fails on other values in each run; seed them, or add --good", Obstacle.FLAKY
                )
            tree = SourceText(original.repro.source).tree
            self._fixed_statements = fingerprints(behind_the_check(tree, _lines_of_the_script(original)))
            self.notes.append("the script's own check fails, so all that leads to its values was kept")

    def holds(self, text: str) -> bool:
        if self._fixed_statements - fingerprints(statements_in(SourceText(text).tree)):
            return False
        result = self.failure_in(self.bad, text)
        if result is None:
            return False
        if self._good and self._good.run(text, replace(self.bug, evidence=result.evidence)).verdict != Verdict.ABSENT:
            return False
        self.best = result
        return True

    def failure_in(self, environment: TrialEnvironment, text: str) -> RunResult | None:
        """The run of the text there, if it fails just as the original does."""
        self.count += 1
        result = environment.run(text, self.bug)
        is_the_bug = result.verdict == Verdict.REPRODUCED and self._identity_of(result) == self._identity
        return result if is_the_bug else None

    def run_written(self, written: Experiment) -> RunResult:
        """The output file as it was written, where it was written."""
        return replace(self.bad, experiment=written, limit=None).run(written.repro.source, written.bug)

    def failing_lines(self) -> list[int]:
        return _lines_of_the_script(self.best) if self.best else []

    def are_slow(self) -> bool:
        return self.best is not None and self.best.seconds > _SLOW

    def start_again(self, original: RunResult) -> None:
        self.best = None
        self.limit_time_by(original)

    def limit_time_by(self, typical: RunResult) -> None:
        for environment in self._environments():
            start_up = 0.5 if environment.forks else 5
            environment.limit = 3 * typical.seconds + (hang_limit(self.bug.signatures) or 0) + start_up

    @contextlib.contextmanager
    def forking(self, opening: str) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for environment in self._environments():
                stack.enter_context(environment.forking(opening))
            yield

    def _environments(self) -> list[TrialEnvironment]:
        return [self.bad, self._good] if self._good else [self.bad]

    def _open_fixed(self, original: RunResult, fixed: Experiment) -> TrialEnvironment:
        good = self.open(fixed)
        verdict = self._verdict_of_the_original(good, original)
        if verdict != Verdict.ABSENT:
            raise Untestable(f"--good: the original was to pass with it, but is {verdict}", Obstacle.NO_GOOD_SIDE)
        return good

    def _find_fixed(self, original: RunResult) -> TrialEnvironment | None:
        for name, experiment in later_releases(original, self._context):
            with contextlib.suppress(Untestable, IndexUnreachable):
                later = self.open(experiment)
                if self._verdict_of_the_original(later, original) == Verdict.ABSENT:
                    self.notes.append(f"the original passes with {name}, and so does the result")
                    return later
        self.notes.append("no fixed release is known, so the result was not run on one; see --good")
        return None

    def _verdict_of_the_original(self, environment: TrialEnvironment, failing: RunResult) -> Verdict:
        return environment.run_original(replace(self.bug, evidence=failing.evidence)).verdict

    def _refuse_loose_signatures(self) -> None:
        for signature in self.bug.signatures:
            if signature.kind.matches_mistakes:
                raise Untestable(
                    f"many a mistake matches `{signature.kind.name}` too, so shrinking it needs --good",
                    Obstacle.NO_GOOD_SIDE,
                )

    def _identity_of(self, result: RunResult) -> tuple[object, ...]:
        return identity_of(result.judgement, result.observation, result.repro.path, self._compares_values)


def _fails_its_own_check(result: RunResult) -> bool:
    raised = result.judgement.raised
    if raised is None or raised.name not in ("AssertionError", "SystemExit"):
        return False
    return is_self_checking(result.judgement, result.repro.path)


def _lines_of_the_script(result: RunResult) -> list[int]:
    """Those in the traceback, outermost first."""
    return [frame.line for frame in result.judgement.frames if frame.path == result.repro.path.as_posix()]
