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

    kept = next((list(guess) for guess in guesses if test(list(guess))), list(items))
    size = len(kept)
    while True:
        size = 1 if len(kept) <= _FEW else (min(size, len(kept)) + 1) // 2
        before, stop = len(kept), len(kept)
        while stop > 0:  # from the end, so that the earlier of two sufficient items is the one that stays
            start = max(0, stop - size)
            if test(rest := kept[:start] + kept[stop:]):
                kept = rest
            stop = start
        if size == 1 and len(kept) == before:
            break
    # Two items that need only each other, such as a version number and its check, cannot be dropped one by one.
    smaller = (list(subset) for size in range(1, len(kept) - 1) for subset in itertools.combinations(kept, size))
    return next(filter(test, smaller), kept) if len(kept) <= _TINY else kept


def smallest_cause(weights: Mapping[Item, float], holds: Callable[[list[Item]], bool]) -> list[Item]:
    """Like `minimise`, for a cause of few items among many: each takes about as many tries as halving does.

    `weights` has the items, likeliest first, with the chance of each.
    """
    items, needed = list(weights), list[Item]()
    while items and not (needed and holds(needed)):
        low, high = 0, len(items)  # it holds with the first `high` items, and not with the first `low`
        while high - low > 1:
            sums = list(itertools.accumulate(weights[item] for item in items[low:high]))
            middle = low + 1 + min(range(len(sums) - 1), key=lambda place: abs(2 * sums[place] - sums[-1]))
            low, high = (low, middle) if holds(needed + items[:middle]) else (middle, high)
        items, needed = items[: high - 1], [*needed, items[high - 1]]
    return minimise(needed, holds)


def find_group(items: Sequence[Item], holds: Callable[[list[Item]], bool | None], most: int) -> list[Item] | None:
    """Some neighbouring items for which `holds` is true, in at most `most` tries.

    `holds` gives None where items get in each other's way. Such a group is split, and one that gives False is dropped.
    """
    waiting = collections.deque([list(items)] if items else [])
    for _ in range(most):
        if not waiting:
            break
        group = waiting.popleft()
        if answer := holds(group):
            return group
        if answer is None and len(group) > 1:
            waiting += [group[: len(group) // 2], group[len(group) // 2 :]]
    return None
