"""From observations to a verdict. Every command's answer rests on this file."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reproof.guest.kinds.signature import Signature
from reproof.guest.watching.failures import SWALLOWED
from reproof.protocol.codec import portable
from reproof.protocol.failure import Failure, Frame, Raised
from reproof.repro.bug import Evidence, KnownBug
from reproof.verdict.missing_inputs import is_full_disk, missing_input
from reproof.verdict.observation import Observation
from reproof.verdict.rules import by_failures, doubt_about_passes


@portable
class Verdict(enum.StrEnum):
    """In the order in which they prevail across repeats."""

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
    ruling = by_failures(observation, criteria.signatures)
    judgement = Judgement(Verdict(ruling.verdict), *ruling[1:]) if ruling else _by_passes(observation, criteria)
    if observation.hindered:
        return Judgement(Verdict.UNTESTABLE, observation.hindered)
    if observation.wrong_code:
        return Judgement(Verdict.UNTESTABLE, observation.wrong_code)
    failure, matched = judgement.failure, judgement.signature
    if observation.disk_full or (failure and is_full_disk(failure) and not (matched and matched.names_a_message)):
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


def _by_passes(observation: Observation, criteria: Criteria) -> Judgement:
    bugs = [outcome for outcome in observation.outcomes if outcome.bug]
    doubt = doubt_about_passes(observation, criteria.evidence is not None) or _no_evidence(
        observation, criteria.evidence
    )
    if doubt := doubt or criteria.wrong_platform or (None if criteria.evidence else criteria.unproven):
        return Judgement(Verdict.UNTESTABLE, doubt, hides_the_bug=doubt.startswith(SWALLOWED))
    passed = [outcome.test for outcome in bugs if outcome.status == "passed"]
    said = f"{passed[0]} passed" if len(passed) == 1 else f"{len(passed)} bug tests passed"
    return Judgement(Verdict.ABSENT, f"{said}, at {observation.figure}" if observation.figure else said)


def _no_evidence(observation: Observation, evidence: Evidence | None) -> str | None:
    if evidence is None:
        return None
    passed = [outcome.test for outcome in observation.outcomes if outcome.status == "passed"]
    if evidence.test and evidence.test not in passed:
        return f"{evidence.test}, which shows the bug on the bad side, did not run"
    lines = [line for number, line in evidence.statements if number not in observation.reached]
    return f"line {lines[-1]}, which fails on the bad side, never ran" if lines else None
