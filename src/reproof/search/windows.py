"""The stretches of an axis that have the bug."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reproof.search.boundary import Answer, spans
from reproof.search.probe import Probe
from reproof.verdict.judge import Verdict

_ANSWERS = {Verdict.REPRODUCED: Answer.BAD, Verdict.ABSENT: Answer.GOOD}


@dataclass(frozen=True)
class Window:
    last_good: str | None
    first_bad: str
    last_bad: str
    first_fixed: str | None
    untested: tuple[str, ...]


def windows_in(points: Sequence[str], probes: Mapping[str, Probe], infer: bool = True) -> list[Window]:
    """With `infer`, a point between two bad ones that was never run is taken to be bad."""
    known = answers_at(points, probes)
    if not infer:
        known = dict.fromkeys(range(len(points)), Answer.UNKNOWN) | known
    # Where Python changed across an edge and nothing could check that, the edge is left open.
    unchecked = {index for index in known if points[index] in probes and probes[points[index]].is_unchecked}

    def good_side(index: int | None) -> str | None:
        return None if index is None or index in unchecked else points[index]

    windows = []
    for span in spans(len(points), known):
        untested = sorted([*span.untested, *unchecked.intersection([span.last_good, span.first_fixed])])
        window = Window(
            last_good=good_side(span.last_good),
            first_bad=points[span.first_bad],
            last_bad=points[span.last_bad],
            first_fixed=good_side(span.first_fixed),
            untested=tuple(points[index] for index in untested),
        )
        windows.append(window)
    return windows


def answers_at(points: Sequence[str], probes: Mapping[str, Probe]) -> dict[int, Answer]:
    """The verdicts as the boundary search reads them."""
    probed = {index: probes[point] for index, point in enumerate(points) if point in probes}
    return {index: _ANSWERS.get(probe.verdict, Answer.UNKNOWN) for index, probe in probed.items()}
