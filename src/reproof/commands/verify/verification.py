"""What `verify` answers, and how the two sides' results decide that."""

from dataclasses import dataclass, replace

from reproof.commands.fuzz.results import Finding
from reproof.execution.result import RunResult
from reproof.execution.tally import IMPORT
from reproof.guest.kinds.signature import Signature, first_match
from reproof.protocol.obstacles import Obstacle, check_cause
from reproof.repro.requirements import minor_of, name_of, url_of
from reproof.search.probe import differences
from reproof.search.problems import NextStep
from reproof.verdict.judge import Verdict
from reproof.verdict.observation import Observation, Outcome


@dataclass(frozen=True)
class ChangedOutput:
    """The wrong text is gone, but the signature has no right one to compare with."""

    before: str
    after: str  # as the signature's `instead`, this would accept the candidate


@dataclass(frozen=True)
class Verification:
    answer: bool | None  # None for "cannot tell"
    reason: str
    before: RunResult
    after: RunResult
    changed: tuple[str, ...]
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()  # of the repro's campaign, on the candidate
    learned: Signature | None = None  # from the baseline
    cached: bool = False  # `before` is an earlier run's result
    advice: NextStep | None = None  # what may get an answer
    output: ChangedOutput | None = None
    cause: Obstacle | None = None  # of "cannot tell"

    def __post_init__(self) -> None:
        check_cause(self.answer is None, self.cause)

    @property
    def verified(self) -> bool:
        return self.answer is True


def compared(before: RunResult, after: RunResult) -> Verification:
    changed = _changed_packages(before, after) + changed_files(before, after)

    def answer(is_fixed: bool, reason: str) -> Verification:
        return Verification(is_fixed, reason, before, after, changed)

    def cannot_tell(reason: str, cause: Obstacle | None) -> Verification:
        return Verification(None, reason, before, after, changed, cause=cause)

    if before.verdict != Verdict.REPRODUCED:
        reason = f"the baseline does not reproduce the bug: it is {before.verdict}, as {before.reason}"
        problem = cannot_tell(reason, before.cause or Obstacle.NEVER_FAILED)
        return replace(problem, advice=NextStep.MATCH_THE_REPORTERS_SETTING) if before.has_passed else problem
    if after.verdict == Verdict.REPRODUCED:
        return answer(False, "the bug is still there with the candidate")
    if after.judgement.lacked:
        return cannot_tell(f"with the candidate, {after.reason}", after.cause)
    if after.verdict == Verdict.DIFFERENT:
        return answer(False, f"with the candidate, {after.reason}")
    if after.verdict == Verdict.UNTESTABLE:
        return cannot_tell(f"the candidate could not be judged: {after.reason}", after.cause)

    test = _test_that_did_not_run_again(before, after)
    if test:
        return cannot_tell(f"{test} ran on the baseline, but did not really run with the candidate", Obstacle.NOT_RUN)
    if python_of(before) != python_of(after):
        change = f"the change from {python_of(before)} to {python_of(after)}"
        return cannot_tell(f"no Python runs both sides, so {change} may be the fix", Obstacle.NO_COMMON_PYTHON)
    if not changed:
        problem = cannot_tell("both sides have the same packages, so the bug comes and goes by itself", Obstacle.FLAKY)
        return replace(problem, advice=NextStep.REPEAT_MORE)
    unconfirmed = [observation for observation in after.observations if observation.is_unconfirmed]
    if unconfirmed:
        problem = cannot_tell(
            "the output has changed, but nothing says that the new one is right", Obstacle.UNCONFIRMED_OUTPUT
        )
        return replace(problem, output=ChangedOutput(before.observation.shown, unconfirmed[0].shown))
    return answer(True, "reproduced without the candidate, and absent with it")


def python_of(result: RunResult) -> str:
    """Its X.Y, and "" where nothing ran."""
    return minor_of(result.python or "")


def changed_files(before: RunResult, after: RunResult) -> tuple[str, ...]:
    """Those of the project's own for which one side had another text."""
    edits = set(before.experiment.edits) ^ set(after.experiment.edits)
    return tuple(sorted({path.relative_to(before.repro.root).as_posix() for path, _ in edits}))


def _changed_packages(before: RunResult, after: RunResult) -> tuple[str, ...]:
    if before.environment is None or after.environment is None:
        return ()
    names = set(differences(before.packages, after.packages))
    names.update(filter(None, [before.environment.replaced, after.environment.replaced]))
    # A wheel of the user's may have the release's version, and other code.
    wheels = set(filter(url_of, before.experiment.added)) ^ set(filter(url_of, after.experiment.added))
    names.update(map(name_of, wheels))
    return tuple(sorted(names))


def _test_that_did_not_run_again(before: RunResult, after: RunResult) -> str | None:
    """What showed the bug, and the controls that vouched for it, must really run again."""
    outcomes = [outcome for observation in before.observations for outcome in observation.outcomes]
    for outcome in outcomes:
        showed_the_bug = any(first_match(before.signatures, failure) for failure in outcome.failures)
        vouched = not outcome.bug and outcome.status == "passed"
        if outcome.test == IMPORT or not (showed_the_bug or vouched):
            continue
        if not all(_has_passed_in(observation, outcome) for observation in after.observations):
            return outcome.test
    return None


def _has_passed_in(observation: Observation, earlier: Outcome) -> bool:
    """A test that computed real values before must not get by on shape-only tensors now."""
    for outcome in observation.outcomes:
        if outcome.test == earlier.test:
            return outcome.status == "passed" and (earlier.shape_only or not outcome.shape_only)
    return False
