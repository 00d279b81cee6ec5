"""From observations to a verdict. Every command's answer rests on this file."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reproof.guest.kinds.signature import Signature, first_match
from reproof.protocol.codec import portable
from reproof.protocol.failure import Failure, Frame, Raised
from reproof.protocol.obstacles import Obstacle, check_cause
from reproof.repro.bug import Evidence, KnownBug
from reproof.verdict.evidence import records_of, shortfall
from reproof.verdict.missing_inputs import (
    is_full_disk,
    misses_a_submodule,
    missing_generated_module,
    missing_gpu,
    missing_input,
)
from reproof.verdict.observation import Observation, Outcome
from reproof.verdict.unrun import unrun_use


@portable
class Verdict(enum.StrEnum):
    REPRODUCED = "reproduced"
    DIFFERENT = "different"
    ABSENT = "absent"
    UNTESTABLE = "untestable"


JUDGED = (Verdict.REPRODUCED, Verdict.ABSENT)


@portable
@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    failure: Failure | None = None
    signature: Signature | None = None  # the one that `failure` matches
    test: str | None = None  # the bug test that `failure` is of
    lacked: str | None = None  # the input that was missing, where that is why it failed
    hides_the_bug: bool = False  # the script swallowed a failure that may be the bug, which no other pass outweighs
    rests_on_evidence: bool = False  # the bug tests passed, so it is the failing side that decides
    cause: Obstacle | None = None  # why it is `different` or `untestable`

    def __post_init__(self) -> None:
        check_cause(self.verdict not in JUDGED, self.cause)

    @property
    def reason_with_failure(self) -> str:
        return f"{self.reason}: {self.failure}" if self.failure else self.reason

    @property
    def raised(self) -> Raised | None:
        """The exception that matched, or else the failure's own. A worker's stands for the one that reports it."""
        if self.failure is None or self.failure.raised is None:
            return None
        chain, original = self.failure.chain, self.failure.raised
        matching = (raised for raised in (original, *chain) if self.signature and self.signature.matches(raised))
        matched = next(matching, original)
        only_reports_it = matched is chain[0] or "Traceback (most" in matched.message
        return original if original.quoted and only_reports_it else matched

    @property
    def frames(self) -> tuple[Frame, ...]:
        if self.raised:
            return self.raised.frames
        return self.failure.stack if self.failure else ()

    @property
    def frame(self) -> Frame | None:
        """The frame that `where` matched, or else the innermost."""
        frames = [frame for frame in self.frames if not frame.is_runner]
        return (self.signature or Signature()).frame_in(frames) or Signature().frame_in(frames)


@dataclass(frozen=True)
class Criteria:
    """What a run is held against."""

    signatures: Sequence[Signature] = ()
    evidence: Evidence | None = None  # None while the bad side is not known
    needs_cuda: bool = False
    needs_checkout: bool = False
    wrong_platform: str | None = None  # why a pass here says nothing about the bug
    source: str = ""  # the repro's text
    variables: frozenset[str] = frozenset()  # the names of those that the run has
    unproven: str | None = None  # why a pass says nothing while the failing side is not known
    unproven_cause: Obstacle = Obstacle.NEVER_FAILED
    is_draft: bool = False  # written from a report, so it may lack the step that fails
    is_own_test: bool = False  # a project's. It says itself what is right, so with no failing side its pass counts
    ignored_modules: frozenset[str] = frozenset()  # of the working tree, where its test runs on a commit
    added_lines: int = 0  # at the top of a notebook's script. They need not all run
    stores_must_run: bool = True  # lines such as `x[i] = 0`, while the failing side is not known


def judge(observation: Observation, criteria: Criteria) -> Judgement:
    if observation.hindered:
        return Judgement(Verdict.UNTESTABLE, observation.hindered, cause=Obstacle.CONFINED)
    if observation.wrong_code:
        return Judgement(Verdict.UNTESTABLE, observation.wrong_code, cause=Obstacle.WRONG_CODE)
    judgement = _by_failures(observation, criteria.signatures) or _by_passes(observation, criteria)
    if observation.disk_full or _failed_for_a_full_disk(judgement):
        return Judgement(
            Verdict.UNTESTABLE, "the disk filled up during the run; free some space", cause=Obstacle.DISK_FULL
        )
    is_judged = judgement.verdict in JUDGED or judgement.rests_on_evidence
    if is_judged and criteria.needs_checkout and not observation.asked_for_checkout:
        return Judgement(
            Verdict.UNTESTABLE, "a checkout was given, but the repro never asked for it", cause=Obstacle.WRONG_CODE
        )
    if is_judged and criteria.needs_cuda and observation.used_cuda is False:
        return Judgement(
            Verdict.UNTESTABLE, "CUDA was asked for, but the repro never used it", cause=Obstacle.NO_DEVICE
        )
    if judgement.failure is None or judgement.signature:
        return judgement
    if lacked := missing_gpu(judgement.failure, criteria.source):
        return _for_want_of(lacked, Obstacle.NO_DEVICE, judgement)
    if lacked := _lacked_input(judgement.failure, observation, criteria):
        return _for_want_of(lacked, Obstacle.MISSING_INPUT, judgement)
    return judgement


def _for_want_of(lacked: str, cause: Obstacle, judgement: Judgement) -> Judgement:
    reason = f"{judgement.test or 'the run'} failed, as {lacked}"
    return replace(judgement, reason=reason, lacked=lacked, cause=cause)


def _lacked_input(failure: Failure, observation: Observation, criteria: Criteria) -> str | None:
    if lack := missing_generated_module(failure, criteria.ignored_modules):
        return lack
    if criteria.is_own_test and misses_a_submodule(failure):
        return None
    return missing_input(failure, criteria.source, criteria.variables, observation.read_stdin)


def is_enough(verdicts: Sequence[Verdict], bug: KnownBug) -> bool:
    """Whether the repeats are over. Where they confirm a pass, one that could not be judged is made up for."""
    if bug.until_match and {Verdict.ABSENT, Verdict.UNTESTABLE} == set(verdicts):
        return verdicts.count(Verdict.ABSENT) >= bug.repeats or len(verdicts) >= 4 * bug.repeats
    return len(verdicts) >= bug.repeats or (bug.until_match and Verdict.REPRODUCED in verdicts)


def prevailing(judgements: Sequence[Judgement], passes_needed: int = 1) -> int:
    """The index of the repeat that speaks for all: any match, else any failure, else enough passes."""
    verdicts = [judgement.verdict for judgement in judgements]
    order = [Verdict.REPRODUCED, Verdict.DIFFERENT, Verdict.ABSENT, Verdict.UNTESTABLE]
    if verdicts.count(Verdict.ABSENT) < passes_needed or any(judgement.hides_the_bug for judgement in judgements):
        order = [Verdict.REPRODUCED, Verdict.DIFFERENT, Verdict.UNTESTABLE, Verdict.ABSENT]
    return verdicts.index(next(verdict for verdict in order if verdict in verdicts))


def _failed_for_a_full_disk(judgement: Judgement) -> bool:
    is_the_bug = judgement.signature is not None and judgement.signature.names_a_message
    return judgement.failure is not None and is_full_disk(judgement.failure) and not is_the_bug


def _by_failures(observation: Observation, signatures: Sequence[Signature]) -> Judgement | None:
    """None where nothing failed."""
    controls = [outcome for outcome in observation.outcomes if not outcome.bug]
    for control in controls:
        if control.failures:
            reason = f"the control {control.test} failed"
            return Judgement(Verdict.DIFFERENT, reason, control.failures[0], cause=Obstacle.CONTROL_FAILED)
    failures = _failures_of_bug_tests(observation)
    for test, failure in failures:
        if signature := first_match(signatures, failure):
            return _by_a_match(test, failure, signature, controls)
    if failures:
        test, failure = failures[0]
        how = "but not as the signature says" if signatures else "and there is no signature to compare with"
        what = f"failed, {how}" if failure.chain or failure.signal or failure.sighting else failure.ending
        return Judgement(Verdict.DIFFERENT, f"{test} {what}", failure, test=test, cause=_cause_of(failure, signatures))
    if observation.stray:
        reason = "something failed outside the tests"
        return Judgement(Verdict.DIFFERENT, reason, observation.stray[0], cause=Obstacle.OTHER_FAILURE)
    return None


def _cause_of(unmatched: Failure, signatures: Sequence[Signature]) -> Obstacle:
    if unmatched.limit:
        return Obstacle.LIMIT_REACHED
    return Obstacle.OTHER_FAILURE if signatures else Obstacle.NO_SIGNATURE


def _failures_of_bug_tests(observation: Observation) -> list[tuple[str, Failure]]:
    """In the order of time, since one worker's failure brings down the others. What the script caught comes last."""
    bugs = [outcome for outcome in observation.outcomes if outcome.bug]
    failures = [(outcome.test, failure) for outcome in bugs for failure in outcome.failures]
    caught = [(test, failure) for test, failure in failures if failure.caught]
    uncaught = [(test, failure) for test, failure in failures if not failure.caught]
    # A script that prints an error, and at its end exits with 1, has failed with that error.
    only_exits = all(failure.chain and failure.chain[0].name == "SystemExit" for _, failure in uncaught)
    return caught + uncaught if only_exits else uncaught + caught


def _by_a_match(test: str, failure: Failure, signature: Signature, controls: Sequence[Outcome]) -> Judgement:
    for control in controls:
        if not control.ran:
            reason = f"{test} matches the signature, but the control {control.test} could not run"
            return Judgement(Verdict.DIFFERENT, reason, failure, signature, test, cause=Obstacle.CONTROL_FAILED)
    reason = f"{test} failed as the signature says"
    if failure.caught:
        reason += ", although the error was caught"
    if skipped := _all_skipped(controls):
        reason += f", but {skipped}"
    return Judgement(Verdict.REPRODUCED, reason, failure, signature, test)


def _by_passes(observation: Observation, criteria: Criteria) -> Judgement:
    if reason := observation.untestable or _tests_not_run(observation):
        return Judgement(Verdict.UNTESTABLE, reason, cause=Obstacle.NOT_RUN)
    evidence = criteria.evidence
    has_the_failing_call = evidence is not None and evidence.has_the_failing_call
    for doubt in sorted(observation.doubts, key=lambda doubt: doubt.weak):
        if not (doubt.weak and has_the_failing_call):
            return Judgement(
                Verdict.UNTESTABLE,
                doubt.reason,
                hides_the_bug=doubt.may_be_the_bug,
                rests_on_evidence=doubt.weak,
                cause=Obstacle.INCONCLUSIVE if doubt.is_of_a_measure else Obstacle.DOUBTFUL_PASS,
            )
    if criteria.wrong_platform:
        return Judgement(Verdict.UNTESTABLE, criteria.wrong_platform, cause=Obstacle.WRONG_PLATFORM)
    passed = [outcome.test for outcome in observation.outcomes if outcome.bug and outcome.status == "passed"]
    if lack := _lack_of_evidence(observation, passed, criteria):
        return Judgement(Verdict.UNTESTABLE, lack, rests_on_evidence=True, cause=_cause_of_a_lack(criteria))
    reason = f"{passed[0]} passed" if len(passed) == 1 else f"{len(passed)} bug tests passed"
    if observation.figure:
        reason += f", at {observation.figure}"
    return Judgement(Verdict.ABSENT, reason, rests_on_evidence=True)


def _lack_of_evidence(observation: Observation, passed: list[str], criteria: Criteria) -> str | None:
    if criteria.evidence:
        return shortfall(criteria.evidence, records_of(observation), observation.calls)
    if criteria.unproven:
        return criteria.unproven
    if criteria.is_draft:
        return "it passed, but it is a draft that was never seen to fail; it may lack a step of the report"
    if criteria.is_own_test:
        return None
    calls = observation.calls + observation.calls_in_a_way  # a script may have a branch for each way
    return unrun_use(calls.of_tests(passed), criteria.added_lines, criteria.stores_must_run)


def _cause_of_a_lack(criteria: Criteria) -> Obstacle:
    if criteria.evidence is None and (criteria.unproven or criteria.is_draft):
        return criteria.unproven_cause
    return Obstacle.CALL_NOT_MADE


def _tests_not_run(observation: Observation) -> str | None:
    bugs = [outcome for outcome in observation.outcomes if outcome.bug]
    controls = [outcome for outcome in observation.outcomes if not outcome.bug]
    if not bugs:
        return "no test is marked @pytest.mark.bug" if controls else "the module has no tests"
    for outcome in bugs + controls:
        if not outcome.ran:
            return f"{outcome.test} did not run"
    passed = [outcome for outcome in bugs if outcome.status == "passed"]
    if not passed:
        return f"every bug test was skipped: {bugs[0].skipped}"
    if skipped := _all_skipped(controls):
        return f"the bug tests passed, but {skipped}"
    if all(outcome.shape_only for outcome in passed):
        return "the bug tests passed on shape-only tensors alone, which compute no values"
    return None


def _all_skipped(controls: Sequence[Outcome]) -> str | None:
    if controls and all(outcome.status == "skipped" for outcome in controls):
        return f"every control was skipped: {controls[0].skipped}"
    return None
