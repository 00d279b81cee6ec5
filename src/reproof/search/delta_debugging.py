"""Delta debugging: a smallest set of items that still has an effect."""

import collections
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

Item = TypeVar("Item")
_FEW = 8  # up to this many are tried one by one: they often need each other, and halves would all fail
_TINY = 4  # up to this many, every subset is tried


def minimise(
    items: Sequence[Item], holds: Callable[[list[Item]], bool | None], guesses: Iterable[Sequence[Item]] = ()
) -> list[Item]:
    """A subset for which `holds` is true, and false with any one item less.

    `holds` must be true of all the items and false of none. `guesses` are subsets to try first, best first.
    """
    answers = {frozenset(items): True, frozenset[Item](): False}

    def test(subset: list[Item]) -> bool:
        if frozenset(subset) not in answers:
            answers[frozenset(subset)] = bool(holds(subset))
        return answers[frozenset(subset)]

    start = next((list(guess) for guess in guesses if test(list(guess))), list(items))
    kept = _without_needless_stretches(start, test)
    if len(kept) > _TINY:
        return kept
    # Two items that need only each other, such as a version number and its check, cannot be dropped one by one.
    smaller = (list(subset) for size in range(1, len(kept) - 1) for subset in itertools.combinations(kept, size))
    return next(filter(test, smaller), kept)


def _without_needless_stretches(kept: list[Item], test: Callable[[list[Item]], bool]) -> list[Item]:
    """Drop ever shorter stretches, until no single item can go."""
    size = len(kept)
    while True:
        size = 1 if len(kept) <= _FEW else (min(size, len(kept)) + 1) // 2
        count_before = len(kept)
        # This goes from the end, so that the earlier of two sufficient items is the one that stays.
        for stop in range(count_before, 0, -size):
            rest = kept[: max(0, stop - size)] + kept[stop:]
            if test(rest):
                kept = rest
        if size == 1 and len(kept) == count_before:
            return kept


def smallest_cause(weights: Mapping[Item, float], holds: Callable[[list[Item]], bool]) -> list[Item]:
    """Like `minimise`, for a cause of few items among many: each takes about as many tries as halving does.

    `weights` has the items, likeliest first, with the chance of each.
    """
    items = list(weights)
    needed: list[Item] = []
    while items and not (needed and holds(needed)):
        # It holds with the first `high` items, and not with the first `low`.
        low = 0
        high = len(items)
        while high - low > 1:
            middle = low + _count_in_first_half([weights[item] for item in items[low:high]])
            if holds(needed + items[:middle]):
                high = middle
            else:
                low = middle
        needed = [*needed, items[high - 1]]
        items = items[: high - 1]
    return minimise(needed, holds)


def _count_in_first_half(weights: Sequence[float]) -> int:
    """Where to cut the items into two parts of about equal weight. Neither part is empty."""
    sums = list(itertools.accumulate(weights))
    return min(range(1, len(weights)), key=lambda count: abs(2 * sums[count - 1] - sums[-1]))


def find_group(items: Sequence[Item], holds: Callable[[list[Item]], bool | None], most: int) -> list[Item] | None:
    """Some neighbouring items for which `holds` is true, in at most `most` tries.

    `holds` gives None where items get in each other's way. Such a group is split, and one that gives False is dropped.
    """
    waiting = collections.deque([list(items)] if items else [])
    for _ in range(most):
        if not waiting:
            break
        group = waiting.popleft()
        answer = holds(group)
        if answer:
            return group
        if answer is None and len(group) > 1:
            waiting += [group[: len(group) // 2], group[len(group) // 2 :]]
    return None
