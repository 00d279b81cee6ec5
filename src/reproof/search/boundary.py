"""Finds the bad stretches of a sequence whose items are good, bad, or cannot be judged."""

import enum
import itertools
from collections.abc import Mapping
from dataclasses import dataclass


class Answer(enum.Enum):
    GOOD = enum.auto()
    BAD = enum.auto()
    UNKNOWN = enum.auto()


Known = Mapping[int, Answer]


@dataclass(frozen=True)
class Span:
    last_good: int | None
    first_bad: int
    last_bad: int
    first_fixed: int | None
    untested: tuple[int, ...]  # not judged, and not safe to infer either


@dataclass(frozen=True)
class Halving:
    count: int
    seed: int | None = None  # an item that is said to be bad
    budget: int = 32  # probes for finding a first bad item
    likely: frozenset[int] = frozenset()  # items that more often than others differ from the one before
    cheap: frozenset[int] = frozenset()  # items that cost little to try

    @property
    def gap_budget(self) -> int:
        """Items that cannot be judged, in one gap, after which its inside is left alone."""
        return max(2, self.budget // 3)

    def next_probe(self, known: Known) -> int | None:
        """The item to try next, or None when the search is over."""
        if self.seed is not None and self.seed not in known:
            return self.seed
        if self.seed is None and (end := self._end(known)) is not None:
            return end
        if Answer.BAD not in known.values():
            return self._middle(_unprobed(-1, self.count, known)) if len(known) < self.budget else None
        for low, high in _edges(self.count, known):
            if (choice := self._narrow(low, high, known)) is not None:
                return choice
        return self.count - 1 if self.count - 1 not in known else None  # has the bug come back?

    def _end(self, known: Known) -> int | None:
        """The last item, and then the first. Below a bad last one, a good item in the middle saves the first."""
        if not self.count or self.count - 1 not in known:
            return self.count - 1 if self.count else None
        is_spared = known[self.count - 1] is Answer.BAD and (len(known) == 1 or known[min(known)] is Answer.GOOD)
        return None if is_spared or 0 in known else 0

    def _narrow(self, low: int, high: int, known: Known) -> int | None:
        # Away from the seed in doubling steps: the nearest edge is the seed's own, and a far end may be another story.
        if self.seed is not None and low == -1 and 0 not in known:
            return max(0, 2 * min(known) - self.seed - 1)
        if self.seed is not None and high == self.count and self.count - 1 not in known:
            return min(self.count - 1, 2 * max(known) - self.seed + 1)
        runs = _unprobed(low, high, known)
        if beside_judged := [run for run in runs if run.start == low + 1 or run.stop == high]:
            run = max(beside_judged, key=len)
            return run[-1] if run.stop in self.likely and self.likely.isdisjoint(run) else self._middle([run])
        return self._middle(runs) if sum(low < index < high for index in known) < self.gap_budget else None

    def _middle(self, runs: list[range]) -> int | None:
        """Of the likely items in the longest run, or else of all. A cheap one in their middle half is as good."""
        if (run := max(runs, key=len, default=None)) is None:
            return None
        choices = sorted(index for index in self.likely if index in run) or run
        middle, quarter = choices[len(choices) // 2], len(choices) // 4
        near = [index for index in sorted(self.cheap) if choices[quarter] <= index <= choices[-1 - quarter]]
        return min(near, key=lambda index: abs(index - middle), default=middle)


def spans(count: int, known: Known) -> list[Span]:
    """Each run of bad items. An item between two bad ones that was never tried is taken to be bad."""
    judged, found = _judged(known), []
    for answer, group in itertools.groupby(judged, key=known.__getitem__):
        if answer is Answer.BAD:
            run = list(group)
            before = max((index for index in judged if index < run[0]), default=None)
            after = min((index for index in judged if index > run[-1]), default=None)
            span = range(0 if before is None else before + 1, count if after is None else after)
            untested = [i for i in span if known.get(i) is Answer.UNKNOWN or not run[0] <= i <= run[-1]]
            found.append(Span(before, run[0], run[-1], after, tuple(untested)))
    return found


def _judged(known: Known) -> list[int]:
    return sorted(index for index, answer in known.items() if answer is not Answer.UNKNOWN)


def _edges(count: int, known: Known) -> list[tuple[int, int]]:
    """Neighbours among the judged items with the bug on one side only. Beyond the ends there is none."""
    pairs = itertools.pairwise([-1, *_judged(known), count])
    return [(low, high) for low, high in pairs if (known.get(low) is Answer.BAD) != (known.get(high) is Answer.BAD)]


def _unprobed(low: int, high: int, known: Known) -> list[range]:
    stops = [low, *sorted(index for index in known if low < index < high), high]
    return [range(start + 1, stop) for start, stop in itertools.pairwise(stops) if stop > start + 1]
