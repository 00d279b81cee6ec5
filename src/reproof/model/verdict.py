"""From observations to a verdict. Every command's answer rests on this file."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from reproof.guest.raised import Frame, Raised
from reproof.guest.signature import Signature, first_match
from reproof.model.observation import Failure, Observation, Outcome


class Verdict(enum.StrEnum):
    """In the order in which they prevail across repeats."""

    REPRODUCED = "reproduced"
    DIFFERENT = "different"
    ABSENT = "absent"
    UNTESTABLE = "untestable"


_DEFINITE = (Verdict.REPRODUCED, Verdict.ABSENT)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    failure: Failure | None = None
    signature: Signature | None = None  # the one that `failure` matches

    @property
    def raised(self) -> Raised | None:
        """The exception of the chain that matched, or else the outermost."""
        chain = self.failure.chain if self.failure else ()
        matching = [raised for raised in chain if self.signature and self.signature.matches(raised)]
        return next(iter(matching or chain), None)

    @property
    def frames(self) -> tuple[Frame, ...]:
        if self.raised:
            return self.raised.frames
        return self.failure.stack if self.failure else ()

    @property
    def frame(self) -> Frame | None:
        """The frame that `where` matched, or else the innermost."""
        return (self.signature or Signature()).frame_in([frame for frame in self.frames if not frame.is_runner])


def judge(
    observation: Observation, signatures: Sequence[Signature], needs_cuda: bool = False, needs_checkout: bool = False
) -> Judgement:
    judgement = _judge(observation, signatures)
    if needs_checkout and not observation.asked_for_checkout and judgement.verdict in _DEFINITE:
        return Judgement(Verdict.UNTESTABLE, "a checkout was given, but the repro never asked for it")
    if needs_cuda and observation.used_cuda is False and judgement.verdict in _DEFINITE:
        return Judgement(Verdict.UNTESTABLE, "CUDA was asked for, but the repro never used it")
    return judgement


def prevailing(judgements: Sequence[Judgement]) -> int:
    """The index of the repeat that speaks for all: any match, else any failure, else any pass."""
    return min(range(len(judgements)), key=lambda index: list(Verdict).index(judgements[index].verdict))


def matching(failure: Failure, signatures: Sequence[Signature]) -> Signature | None:
    return first_match(signatures, failure.chain, failure.signal, failure.hung)


def _judge(observation: Observation, signatures: Sequence[Signature]) -> Judgement:
    bugs = [outcome for outcome in observation.outcomes if outcome.bug]
    controls = [outcome for outcome in observation.outcomes if not outcome.bug]
    failures = [(outcome, failure) for outcome in bugs for failure in outcome.failures]

    for control in controls:
        if control.failures:
            return Judgement(Verdict.DIFFERENT, f"the control {control.test} failed", control.failures[0])
    for outcome, failure in failures:
        if signature := matching(failure, signatures):
            if unrun := [control.test for control in controls if not control.ran]:
                reason = f"{outcome.test} matches the signature, but the control {unrun[0]} could not run"
                return Judgement(Verdict.DIFFERENT, reason, failure, signature)
            return Judgement(Verdict.REPRODUCED, f"{outcome.test} failed as the signature says", failure, signature)
    for outcome, failure in failures:
        if not (failure.chain or failure.signal):
            return Judgement(Verdict.DIFFERENT, f"{outcome.test} {failure.ending}", failure)
        how = "but not as the signature says" if signatures else "and there is no signature to compare with"
        return Judgement(Verdict.DIFFERENT, f"{outcome.test} failed, {how}", failure)
    for failure in observation.stray:
        return Judgement(Verdict.DIFFERENT, "something failed outside the tests", failure)
    if doubt := observation.untestable or _doubt(bugs, controls):
        return Judgement(Verdict.UNTESTABLE, doubt)
    passed = [outcome.test for outcome in bugs if outcome.status == "passed"]
    return Judgement(Verdict.ABSENT, f"{passed[0]} passed" if len(passed) == 1 else f"{len(passed)} bug tests passed")


def _doubt(bugs: list[Outcome], controls: list[Outcome]) -> str | None:
    """Why a run in which nothing failed still does not show that the bug is absent."""
    if not bugs:
        return "no test is marked @pytest.mark.bug" if controls else "the module has no tests"
    if unrun := [outcome.test for outcome in bugs + controls if not outcome.ran]:
        return f"{unrun[0]} did not run"
    passed = [outcome for outcome in bugs if outcome.status == "passed"]
    if not passed:
        return f"every bug test was skipped: {bugs[0].skipped}"
    if controls and all(outcome.status == "skipped" for outcome in controls):
        return f"the bug tests passed, but every control was skipped: {controls[0].skipped}"
    if all(outcome.shape_only for outcome in passed):
        return "the bug tests passed on shape-only tensors alone, which compute no values"
    return None
