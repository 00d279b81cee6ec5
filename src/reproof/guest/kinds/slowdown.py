"""`slower-than`, with `by`: the work after the imports takes that many times as long as under another release."""

from typing import TYPE_CHECKING, Any, List, NamedTuple, Optional, Sequence, Tuple

from reproof.guest.kinds.keys import HeaderError, read_positive, read_reference
from reproof.guest.kinds.kind import Conclusion, Contrast, Key, Kind, Runs
from reproof.protocol.job import Job

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature

DEFAULT_FACTOR = 1.5
_MOST_PAIRS = 15
_SHORTEST = 0.005  # seconds


class Pair(NamedTuple):
    """The seconds of two runs, one straight after the other."""

    own: float
    reference: float

    @property
    def ratio(self) -> float:
        return self.own / self.reference


def _read_factor(value: Any, key: str) -> float:
    if read_positive(value, key, "a factor") <= 1:
        raise HeaderError(f"{key}: {value!r} is no slowdown; give a factor above 1, such as 1.5")
    return float(value)


class Slowdown(Kind):
    keys = (
        Key("slower-than", "REQ", "the work after the imports is slower than under this release", read_reference),
        Key("by", "FACTOR", "this many times as long (default: 1.5)", _read_factor, is_number=True),
    )
    references = ("slower-than",)
    rank = 4
    own_process = True
    concludes = True
    quiet_machine = True
    can_shrink = False  # a smaller script is too quick to time

    def watch(self, signature: "Optional[Signature]", job: Job) -> None:
        from reproof.guest.values import seeding
        from reproof.guest.watching import measuring

        seeding.seed_generators()
        measuring.watch_time()

    def conclude(self, signature: "Signature", runs: Runs) -> Conclusion:
        factor = signature.by or DEFAULT_FACTOR
        is_slower, pairs = _time_in_turns(runs, str(signature.slower_than), factor)
        if _are_too_short(pairs):
            return Conclusion(doubt="the work takes under 5 ms, which is too short to time; repeat it in a loop")
        figure = _figure(pairs)
        finding = f"took {figure} as long as under {signature.slower_than}"
        if is_slower is None:
            return Conclusion(doubt=f"it {finding}, so noise leaves open whether that is {factor:g}x", figure=figure)
        return Conclusion(bug=finding if is_slower else "", figure=figure)

    def contrast(self, runs: Runs, good: str, bad: str, thorough: bool) -> List[Contrast]:
        if not thorough and runs.own.seconds < max(20 * _SHORTEST, DEFAULT_FACTOR * runs.reference(good).seconds):
            return []
        is_slower, pairs = _time_in_turns(runs, good, DEFAULT_FACTOR)
        finding = f"it takes {_figure(pairs)} as long"
        if is_slower and min(pair.own for pair in pairs) > 4 * _SHORTEST:
            halfway = max(1.3, round(_best_ratio(pairs) ** 0.5, 1))  # so that either side is far from the line
            return [Contrast({"slower-than": good, "by": halfway}, finding)]
        if is_slower is None and len(pairs) > 1:
            return [Contrast(None, f"{finding}, so noise leaves open whether it is slower")]
        return []


def _time_in_turns(runs: Runs, reference: str, factor: float) -> Tuple[Optional[bool], List[Pair]]:
    """Whether this side is slower by the factor, and the pairs that it took to tell."""
    pairs: List[Pair] = []
    while len(pairs) < _MOST_PAIRS:
        pairs.append(Pair(runs.timed(), runs.timed(reference) or 1e-9))
        is_slower = decide(pairs, factor)
        if is_slower is not None or _are_too_short(pairs):
            return is_slower, pairs
    return None, pairs


def decide(pairs: Sequence[Pair], factor: float) -> Optional[bool]:
    """Noise only ever adds time, so the best times are compared, and the pairs themselves must agree with them.

    The steadier the times, and the further the ratio is from the line, the fewer pairs it takes.
    """
    best = _best_ratio(pairs)
    is_slower = best >= factor
    agreeing = sum((pair.ratio >= factor) == is_slower for pair in pairs) / len(pairs)
    margin = max(best / factor, factor / best)
    is_steady = all(max(side) < 1.05 * min(side) for side in zip(*pairs))
    fewest = 2 if is_steady or margin > 3 else 3
    # The pairs, the margin and the share of agreeing pairs that are enough together.
    for least_pairs, least_margin, least_share in ((fewest, 1.25, 1.0), (6, 1.15, 0.8), (_MOST_PAIRS, 1.1, 0.65)):
        if len(pairs) >= least_pairs and margin > least_margin and agreeing >= least_share:
            return is_slower
    return None


def _are_too_short(pairs: Sequence[Pair]) -> bool:
    return max(map(max, pairs)) < _SHORTEST


def _figure(pairs: Sequence[Pair]) -> str:
    ratios = sorted(pair.ratio for pair in pairs)
    return f"{_best_ratio(pairs):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f} in {len(pairs)} pairs of runs)"


def _best_ratio(pairs: Sequence[Pair]) -> float:
    return max(1e-9, min(pair.own for pair in pairs) / min(pair.reference for pair in pairs))
