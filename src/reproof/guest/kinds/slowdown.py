"""`slower-than`, with `by`: the work after the imports takes that many times as long as under another release."""

from typing import Any, Dict, List, Optional, Sequence, Tuple

from reproof.guest.kinds import Conclusion, Contrast, Key, Kind, Runs
from reproof.guest.kinds.keys import HeaderError, read_positive, read_reference

BY = 1.5
_MOST_PAIRS = 15
_SHORTEST = 0.005  # seconds


def _read_factor(value: Any, key: str) -> float:
    if read_positive(value, key, "a factor") <= 1:
        raise HeaderError(f"{key}: {value!r} is no slowdown; give a factor above 1, such as 1.5")
    return float(value)


class _Slowdown(Kind):
    place, rank = 7, 4
    keys = (
        Key("slower-than", "REQ", "the work after the imports is slower than under this release", read_reference),
        Key("by", "FACTOR", "this many times as long (default: 1.5)", _read_factor, is_number=True),
    )
    references = ("slower-than",)
    own_process = concludes = quiet_machine = True

    def watch(self, signature: Any, job: Dict[str, Any]) -> None:
        from reproof.guest.values import seeding
        from reproof.guest.watching import measuring

        seeding.seed_generators()
        measuring.watch_time()

    def conclude(self, signature: Any, runs: Runs) -> Conclusion:
        by = signature.by or BY
        is_slower, pairs = _time(runs, signature.slower_than, by)
        figure = _figure(pairs)
        said = f"took {figure} as long as under {signature.slower_than}"
        if max(map(max, pairs)) < _SHORTEST:
            return Conclusion(doubt="the work takes under 5 ms, which is too short to time; repeat it in a loop")
        if is_slower is None:
            return Conclusion(doubt=f"it {said}, so noise leaves open whether that is {by:g}x", figure=figure)
        return Conclusion(bug=said if is_slower else "", figure=figure)

    def contrast(self, runs: Runs, good: str, bad: str, thorough: bool) -> List[Contrast]:
        if not thorough and runs.own.seconds < max(20 * _SHORTEST, BY * runs.reference(good).seconds):
            return []
        is_slower, pairs = _time(runs, good, BY)
        # Halfway between the two, so that either side is far from the line.
        table = {"slower-than": good, "by": max(1.3, round(_best(pairs) ** 0.5, 1))}
        words = f"it takes {_figure(pairs)} as long"
        if is_slower and min(ours for ours, _ in pairs) > 4 * _SHORTEST:
            return [Contrast(table, words)]
        is_open = is_slower is None and len(pairs) > 1
        return [Contrast(None, f"{words}, so noise leaves open whether it is slower")] * is_open


def _time(runs: Runs, reference: str, by: float) -> Tuple[Optional[bool], List[Tuple[float, float]]]:
    """In turns with the reference, until the answer is clear."""
    pairs: List[Tuple[float, float]] = []
    while len(pairs) < _MOST_PAIRS and (not pairs or max(map(max, pairs)) >= _SHORTEST):
        ours = runs.again(fresh=True) if pairs else runs.own
        pairs.append((ours.seconds, runs.reference(reference, fresh=True).seconds or 1e-9))
        answer = decide(pairs, by)
        if answer is not None:
            return answer, pairs
    return None, pairs


def decide(pairs: Sequence[Tuple[float, float]], by: float) -> Optional[bool]:
    """Noise only ever adds time, so the best times are compared, and the pairs themselves must agree with them.

    The steadier the times, and the further the ratio is from the line, the fewer pairs it takes.
    """
    best, count = _best(pairs), len(pairs)
    agreeing = sum((ours / theirs >= by) == (best >= by) for ours, theirs in pairs)
    margin = max(best / by, by / best)
    is_steady = all(max(side) < 1.05 * min(side) for side in zip(*pairs))
    if agreeing == count and margin > 1.25 and count >= (2 if is_steady or margin > 3 else 3):
        return best >= by
    is_clear = (count >= 6 and margin > 1.15 and agreeing >= 0.8 * count) or (
        count >= _MOST_PAIRS and margin > 1.1 and agreeing >= 0.65 * count
    )
    return best >= by if is_clear else None


def _figure(pairs: Sequence[Tuple[float, float]]) -> str:
    ratios = sorted(ours / theirs for ours, theirs in pairs)
    return f"{_best(pairs):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f} in {len(pairs)} pairs of runs)"


def _best(pairs: Sequence[Tuple[float, float]]) -> float:
    return max(1e-9, min(ours for ours, _ in pairs) / min(theirs for _, theirs in pairs))


KIND = _Slowdown()
