"""From observations to a verdict. Every command's answer rests on this file."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reproof.guest.failure import SWALLOWED, Failure
from reproof.guest.observation import Observation, Outcome
from reproof.guest.raised import Frame, Raised
from reproof.guest.signature import Signature, first_match
from reproof.repro.bug import Evidence, KnownBug
from reproof.verdict.missing_inputs import is_full_disk, missing_input


class Verdict(enum.StrEnum):
    """In the order in which they prevail across repeats."""

    REPRODUCED = "reproduced"
    DIFFERENT = "different"
    ABSENT = "absent"
    UNTESTABLE = "untestable"


JUDGED = (Verdict.REPRODUCED, Verdict.ABSENT)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    failure: Failure | None = None
    signature: Signature | None = None  # the one that `failure` matches
    test: str | None = None  # the bug test that `failure` is of
    lacked: str | None = None  # the input that was missing, where that is why it failed
    hides_the_bug: bool = False  # the script swallowed a failure that may be the bug, which no other pass outweighs

    @property
    def raised(self) -> Raised | None:
        """The exception that matched, or else the failure's own. A worker's stands for the one that reports it."""
        if self.failure is None or self.failure.raised is None:
            return None
        chain, own = self.failure.chain, self.failure.raised
        matched = next((each for each in (own, *chain) if self.signature and self.signature.matches(each)), own)
        return own if own.quoted and (matched is chain[0] or "Traceback (most" in matched.message) else matched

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
    unproven: str | None = None  # why a pass says nothing while the bad side is not known


def judge(observation: Observation, criteria: Criteria) -> Judgement:
    judgement = _by_failures(observation, criteria.signatures) or _by_passes(observation, criteria)
    if observation.wrong_code:
        return Judgement(Verdict.UNTESTABLE, observation.wrong_code)
    failure, matched = judgement.failure, judgement.signature
    if observation.disk_full or (failure and is_full_disk(failure) and not (matched and matched.match)):
        return Judgement(Verdict.UNTESTABLE, "the disk filled up during the run; free some space")
    if judgement.verdict in JUDGED and criteria.needs_checkout and not observation.asked_for_checkout:
        return Judgement(Verdict.UNTESTABLE, "a checkout was given, but the repro never asked for it")
    if judgement.verdict in JUDGED and criteria.needs_cuda and observation.used_cuda is False:
        return Judgement(Verdict.UNTESTABLE, "CUDA was asked for, but the repro never used it")
    lacked = missing_input(failure, criteria.source, criteria.variables, observation.read_stdin) if failure else None
    if lacked and not matched:
        return replace(judgement, reason=f"{judgement.test or 'the run'} failed, as {lacked}", lacked=lacked)
    return judgement


def is_enough(verdicts: Sequence[Verdict], bug: KnownBug) -> bool:
    """Whether the repeats are over. Where they confirm a pass, one that could not be judged is made up for."""
    if bug.until_match and {Verdict.ABSENT, Verdict.UNTESTABLE} == set(verdicts):
        return verdicts.count(Verdict.ABSENT) >= bug.repeats or len(verdicts) >= 4 * bug.repeats
    return len(verdicts) >= bug.repeats or (bug.until_match and verdicts[-1] == Verdict.REPRODUCED)


def prevailing(judgements: Sequence[Judgement], passes_needed: int = 1) -> int:
    """The index of the repeat that speaks for all: any match, else any failure, else enough passes."""
    verdicts, order = [judgement.verdict for judgement in judgements], list(Verdict)
    if verdicts.count(Verdict.ABSENT) < passes_needed or any(each.hides_the_bug for each in judgements):
        order.append(order.pop(order.index(Verdict.ABSENT)))
    return min(range(len(verdicts)), key=lambda index: order.index(verdicts[index]))


def _by_failures(observation: Observation, signatures: Sequence[Signature]) -> Judgement | None:
    controls = [outcome for outcome in observation.outcomes if not outcome.bug]
    # In the order of time, since one worker's failure brings down the others. What the script caught comes last.
    failures = [(each.test, failure) for each in observation.outcomes if each.bug for failure in each.failures]
    # A script that prints an error, and at its end exits with 1, has failed with that error.
    only_exits = all(each.caught or (each.chain and each.chain[0].name == "SystemExit") for _, each in failures)
    failures.sort(key=lambda each: each[1].caught and not only_exits)

    for control in controls:
        if control.failures:
            return Judgement(Verdict.DIFFERENT, f"the control {control.test} failed", control.failures[0])
    for test, failure in failures:
        if signature := first_match(signatures, failure):
            if unrun := [control.test for control in controls if not control.ran]:
                reason = f"{test} matches the signature, but the control {unrun[0]} could not run"
                return Judgement(Verdict.DIFFERENT, reason, failure, signature, test)
            reason = f"{test} failed as the signature says" + ", and printed the error" * failure.caught
            reason += f", but {skipped}" if (skipped := _all_skipped(controls)) else ""
            return Judgement(Verdict.REPRODUCED, reason, failure, signature, test)
    for test, failure in failures:
        how = "but not as the signature says" if signatures else "and there is no signature to compare with"
        said = f"failed, {how}" if failure.chain or failure.signal else failure.ending
        return Judgement(Verdict.DIFFERENT, f"{test} {said}", failure, test=test)
    for failure in observation.stray:
        return Judgement(Verdict.DIFFERENT, "something failed outside the tests", failure)
    return None


def _by_passes(observation: Observation, criteria: Criteria) -> Judgement:
    bugs = [outcome for outcome in observation.outcomes if outcome.bug]
    doubt = observation.untestable or _did_not_run(observation, bugs) or _no_evidence(observation, criteria.evidence)
    if doubt := doubt or criteria.wrong_platform or (None if criteria.evidence else criteria.unproven):
        return Judgement(Verdict.UNTESTABLE, doubt, hides_the_bug=doubt.startswith(SWALLOWED))
    passed = [outcome.test for outcome in bugs if outcome.status == "passed"]
    said = f"{passed[0]} passed" if len(passed) == 1 else f"{len(passed)} bug tests passed"
    return Judgement(Verdict.ABSENT, f"{said}, at {observation.figure}" if observation.figure else said)


def _all_skipped(controls: list[Outcome]) -> str | None:
    skipped = controls and all(outcome.status == "skipped" for outcome in controls)
    return f"every control was skipped: {controls[0].skipped}" if skipped else None


def _did_not_run(observation: Observation, bugs: list[Outcome]) -> str | None:
    controls = [outcome for outcome in observation.outcomes if not outcome.bug]
    if not bugs:
        return "no test is marked @pytest.mark.bug" if controls else "the module has no tests"
    if unrun := [outcome.test for outcome in bugs + controls if not outcome.ran]:
        return f"{unrun[0]} did not run"
    passed = [outcome for outcome in bugs if outcome.status == "passed"]
    if not passed:
        return f"every bug test was skipped: {bugs[0].skipped}"
    if skipped := _all_skipped(controls):
        return f"the bug tests passed, but {skipped}"
    if all(outcome.shape_only for outcome in passed):
        return "the bug tests passed on shape-only tensors alone, which compute no values"
    return None


def _no_evidence(observation: Observation, evidence: Evidence | None) -> str | None:
    if doubts := [doubt.reason for doubt in observation.doubts if evidence is None or not doubt.weak]:
        return doubts[0]
    if evidence is None:
        return None
    passed = [outcome.test for outcome in observation.outcomes if outcome.status == "passed"]
    if evidence.test and evidence.test not in passed:
        return f"{evidence.test}, which shows the bug on the bad side, did not run"
    lines = [line for number, line in evidence.statements if number not in observation.reached]
    return f"line {lines[-1]}, which fails on the bad side, never ran" if lines else None
