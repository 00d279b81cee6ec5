"""Finds the bad stretches of a sequence whose items are good, bad, or cannot be judged."""

import enum
import itertools
from collections.abc import Mapping
from dataclasses import dataclass


class Answer(enum.Enum):
    GOOD = enum.auto()
    BAD = enum.auto()
    UNKNOWN = enum.auto()


Known = Mapping[int, Answer]  # by the item's index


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
    blamed: int | None = None  # an item that is said to be bad
    budget: int = 32  # probes for finding a first bad item
    likely: frozenset[int] = frozenset()  # items that more often than others differ from the one before
    cheap: frozenset[int] = frozenset()  # items that cost little to try

    def next_probe(self, known: Known) -> int | None:
        """The item to try next, or None when the search is over."""
        first_choice = self._start(known)
        if first_choice is not None:
            return first_choice
        if Answer.BAD not in known.values():
            if len(known) >= self.budget:
                return None
            return self._middle(_untried_stretches(-1, self.count, known))
        for low, high in _edges(self.count, known):
            choice = self._inside_an_edge(low, high, known)
            if choice is not None:
                return choice
        last = self.count - 1
        return None if last in known else last  # the bug may have come back

    def _start(self, known: Known) -> int | None:
        """The blamed item. Without one, the last item and then the first."""
        if self.blamed is not None:
            return None if self.blamed in known else self.blamed
        if not self.count:
            return None
        last = self.count - 1
        if last not in known:
            return last
        # Below a bad last item the middle comes first. If that is good, the first item is never needed.
        is_halving_from_the_end = known[last] is Answer.BAD and (len(known) == 1 or known[min(known)] is Answer.GOOD)
        return None if is_halving_from_the_end or 0 in known else 0

    def _inside_an_edge(self, low: int, high: int, known: Known) -> int | None:
        outward_step = self._step_outwards(low, high, known)
        if outward_step is not None:
            return outward_step
        stretches = _untried_stretches(low, high, known)
        beside_a_judged_item = [stretch for stretch in stretches if stretch.start == low + 1 or stretch.stop == high]
        if beside_a_judged_item:
            stretch = max(beside_a_judged_item, key=len)
            change_is_likely_at_its_end = stretch.stop in self.likely and self.likely.isdisjoint(stretch)
            return stretch[-1] if change_is_likely_at_its_end else self._middle([stretch])
        # What is left lies between items that could not be judged, so it gets only a part of the budget.
        unjudged = sum(low < index < high for index in known)
        return self._middle(stretches) if unjudged < max(2, self.budget // 3) else None

    def _step_outwards(self, low: int, high: int, known: Known) -> int | None:
        """The steps from the blamed item double. Its own edges are wanted, and a far end may have another bug."""
        if self.blamed is None:
            return None
        last = self.count - 1
        if low == -1 and 0 not in known:
            return max(0, 2 * min(known) - self.blamed - 1)
        if high == self.count and last not in known:
            return min(last, 2 * max(known) - self.blamed + 1)
        return None

    def _middle(self, stretches: list[range]) -> int | None:
        """The middle of the longest stretch, or of its likely items. A cheap item in the middle half is as good."""
        if not stretches:
            return None
        longest = max(stretches, key=len)
        choices = sorted(index for index in self.likely if index in longest) or longest
        middle = choices[len(choices) // 2]
        quarter = len(choices) // 4
        cheap = [index for index in sorted(self.cheap) if choices[quarter] <= index <= choices[-1 - quarter]]
        return min(cheap, key=lambda index: abs(index - middle), default=middle)


def spans(count: int, known: Known) -> list[Span]:
    """Each run of bad items. An item between two bad ones that was never tried is taken to be bad."""
    bad_spans = []
    for answer, neighbours in itertools.groupby(_judged(known), key=known.__getitem__):
        if answer is Answer.BAD:
            bad_items = list(neighbours)
            bad_spans.append(_span(bad_items[0], bad_items[-1], count, known))
    return bad_spans


def _span(first_bad: int, last_bad: int, count: int, known: Known) -> Span:
    judged = _judged(known)
    last_good = max((index for index in judged if index < first_bad), default=None)
    first_fixed = min((index for index in judged if index > last_bad), default=None)
    before = range(0 if last_good is None else last_good + 1, first_bad)
    inside = [index for index in range(first_bad, last_bad) if known.get(index) is Answer.UNKNOWN]
    after = range(last_bad + 1, count if first_fixed is None else first_fixed)
    return Span(last_good, first_bad, last_bad, first_fixed, untested=(*before, *inside, *after))


def _judged(known: Known) -> list[int]:
    return sorted(index for index, answer in known.items() if answer is not Answer.UNKNOWN)


def _edges(count: int, known: Known) -> list[tuple[int, int]]:
    """Neighbours among the judged items with the bug on one side only. Beyond the ends there is no bug."""
    bad = {index for index, answer in known.items() if answer is Answer.BAD}
    neighbours = itertools.pairwise([-1, *_judged(known), count])
    return [(low, high) for low, high in neighbours if (low in bad) != (high in bad)]


def _untried_stretches(low: int, high: int, known: Known) -> list[range]:
    stops = [low, *sorted(index for index in known if low < index < high), high]
    return [range(start + 1, stop) for start, stop in itertools.pairwise(stops) if stop > start + 1]
