"""Delta debugging: a smallest set of items that still has an effect."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
_FEW = 8  # up to this many are tried one by one: they often need each other, and halves would all fail


def minimise(
    items: Sequence[Item], holds: Callable[[list[Item]], bool], guesses: Iterable[Sequence[Item]] = ()
) -> list[Item]:
    """A subset for which `holds` is true, and false with any one item less.

    `holds` must be true of all the items and false of none. `guesses` are subsets to try first, best first.
    """
    answers = {frozenset(items): True, frozenset[Item](): False}

    def test(subset: list[Item]) -> bool:
        if frozenset(subset) not in answers:
            answers[frozenset(subset)] = holds(subset)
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
            return kept
