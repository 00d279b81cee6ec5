"""Adds to a run that passed what its signature's kind concludes from the measures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reproof.errors import Untestable
from reproof.guest.kinds.kind import Conclusion
from reproof.guest.kinds.signature import Signature
from reproof.protocol.events import Doubt
from reproof.verdict.observation import Observation


def concluded(seen: Observation, signatures: Sequence[Signature], sides: Any) -> Observation:
    """`sides` is an `execution.comparing.Sides`."""
    for signature in signatures:
        try:
            sides.start(seen)
            found = signature.kind.conclude(signature, sides)
        except Untestable as reason:
            found = Conclusion(doubt=str(reason))
        doubts = (*seen.doubts, *[Doubt(found.doubt, weak=False)] * bool(found.doubt))
        seen = replace(
            seen,
            doubts=doubts,
            notes=(*seen.notes, *found.notes, *dict.fromkeys(sides.notes)),
            figure=found.figure or seen.figure,
            shown=found.shown or seen.shown,
            is_unconfirmed=found.is_unconfirmed or seen.is_unconfirmed,
        )
        if failure := found.failure(signature.kind):
            first = next(each for each in seen.outcomes if each.bug and each.status == "passed")
            outcomes = (replace(each, failures=(failure,)) if each is first else each for each in seen.outcomes)
            return replace(seen, outcomes=tuple(outcomes))
    return seen
