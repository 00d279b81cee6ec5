"""Chooses the few values that each argument takes in one sequence."""

import collections
import enum
import random
from typing import Dict, List, NamedTuple, Optional

from reproof.guest.fuzzing.space import DrawnValue, Order, Pools, Slot, Space

_FEW_VALUES = 8  # random choice soon tries each value of a pool that is no larger


class Reuse(enum.Enum):
    """How an argument's value follows from its earlier ones."""

    SAME = enum.auto()
    NEXT = enum.auto()
    ANY = enum.auto()


class Choices(NamedTuple):
    reuse: Reuse
    texts: List[str]


Palette = Dict[Slot, Choices]


class Palettes:
    def __init__(self, space: Space, groups: List[Pools], chance: random.Random) -> None:
        self._space = space
        self._groups = groups
        self._chance = chance
        self._links = _links_of(space)

    def simplest(self) -> Palette:
        return {slot: Choices(Reuse.SAME, [pool[0].text]) for slot, pool in self._groups[0].items()}

    def draw(self, is_typical: bool, turn: Optional[int] = None) -> Palette:
        """With `turn`, each argument starts with that value of its pool, so that every drawn value gets tried."""
        pools = self._chance.choice(self._groups)
        palette = {}
        by_link: Dict[str, List[DrawnValue]] = {}
        for slot, pool in pools.items():
            link = self._links[slot]
            if link not in by_link or any(value not in pool for value in by_link[link]):
                takes_turns = len(pool) > _FEW_VALUES or len(pools) == 1
                if turn is not None and turn < len(pool) and takes_turns:
                    first = pool[turn]
                else:
                    first = self._chance.choice(pool)
                by_link[link] = self._with_companions(first, pool)
            palette[slot] = Choices(self._reuse_for(slot, is_typical), [value.text for value in by_link[link]])
        return palette

    def text_for(self, slot: Slot, palette: Palette, earlier: Order) -> str:
        reuse, texts = palette[slot]
        position = 0
        if reuse is Reuse.NEXT:
            position = sum((number, slot[1]) in self._links for number in earlier)
        elif reuse is Reuse.ANY:
            position = self._chance.randrange(3)
        return texts[position % len(texts)]

    def _reuse_for(self, slot: Slot, is_typical: bool) -> Reuse:
        """Typically a stale cache shows when a read is repeated, and each change in between has new values."""
        if not is_typical:
            return self._chance.choice((Reuse.SAME, Reuse.NEXT, Reuse.NEXT, Reuse.ANY))
        operations = self._space.operations
        is_read_too = any(key == slot[1] and not operations[number].changes for number, key in self._links)
        return Reuse.NEXT if operations[slot[0]].changes and not is_read_too else Reuse.SAME

    def _with_companions(self, first: DrawnValue, pool: List[DrawnValue]) -> List[DrawnValue]:
        """Up to three more values, which a careless cache more often than not takes for the first."""
        others = [value for value in pool if value.text != first.text]
        of_same_shape = [value for value in others if value.shape == first.shape]
        equal_numbers = [value for value in others if first.number is not None and value.number == first.number]
        if self._chance.random() < 0.6 and of_same_shape:
            others = of_same_shape
        if self._chance.random() < 0.5 and equal_numbers:
            others = equal_numbers
        return [first, *self._chance.sample(others, min(3, len(others)))]


def _links_of(space: Space) -> Dict[Slot, str]:
    """Arguments with one link take the same values.

    Those with one name are linked, as the key of a get and of a set are. The others are linked by their position.
    """
    uses = collections.Counter(key for step in space.operations for key, _ in step.inputs)
    links = {}
    for number, step in enumerate(space.operations):
        unshared = [key for key, _ in step.inputs if uses[key] == 1]
        for key, _ in step.inputs:
            links[number, key] = str(unshared.index(key)) if key in unshared else key
    return links
