"""Adds to a run that passed what its signature's kind concludes from the measures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from reproof.errors import Untestable
from reproof.guest.kinds.kind import Conclusion, Runs
from reproof.guest.kinds.signature import Signature
from reproof.protocol.events import Doubt
from reproof.protocol.failure import Failure
from reproof.verdict.observation import Observation

if TYPE_CHECKING:  # `Runs` is a protocol only for the type checker, since it must load on Python 3.6

    class RunsBeside(Runs, Protocol):
        """What `execution.comparing` provides."""

        notes: list[str]

        def start(self, observation: Observation) -> None:
            """Takes the run that is being judged."""

        def with_work_of_ways(self, observation: Observation) -> Observation:
            """Adds the calls that the runs in another way have made, and the user's files that they have used."""


def concluded(seen: Observation, signatures: Sequence[Signature], runs: "RunsBeside") -> Observation:
    for signature in signatures:
        conclusion = _conclusion(seen, signature, runs)
        seen = _with_conclusion(seen, conclusion, runs.notes)
        failure = conclusion.failure(signature.kind)
        if failure:
            seen = _with_failure(seen, failure)
            break
    seen = runs.with_work_of_ways(seen)
    # The values have been compared, and dropping them frees the files that hold them.
    return replace(seen, measured=seen.measured._replace(values=(), passages=(), layer_calls=()))


def _conclusion(seen: Observation, signature: Signature, runs: "RunsBeside") -> Conclusion:
    try:
        runs.start(seen)
        return signature.kind.conclude(signature, runs)
    except Untestable as reason:
        return Conclusion(doubt=str(reason))


def _with_conclusion(seen: Observation, conclusion: Conclusion, notes_on_runs: Sequence[str]) -> Observation:
    if conclusion.doubt:
        doubt = Doubt(conclusion.doubt, weak=conclusion.is_doubt_weak, is_of_a_measure=True)
        seen = replace(seen, doubts=(*seen.doubts, doubt))
    return replace(
        seen,
        notes=(*seen.notes, *conclusion.notes, *dict.fromkeys(notes_on_runs)),
        figure=conclusion.figure or seen.figure,
        shown=conclusion.shown or seen.shown,
        is_unconfirmed=conclusion.is_unconfirmed or seen.is_unconfirmed,
    )


def _with_failure(seen: Observation, failure: Failure) -> Observation:
    """The first bug test that passed gets it."""
    outcomes = list(seen.outcomes)
    first = next(index for index, outcome in enumerate(outcomes) if outcome.bug and outcome.status == "passed")
    outcomes[first] = replace(outcomes[first], failures=(failure,))
    return replace(seen, outcomes=tuple(outcomes))
