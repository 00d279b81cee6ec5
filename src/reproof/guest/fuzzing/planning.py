"""Chooses the next sequences to try. It works on source text alone, and runs nothing."""

import collections
import itertools
import random
from typing import Any, Deque, Hashable, Iterator, List, NamedTuple, Optional, Set

from reproof.guest.fuzzing.palettes import Palette, Palettes
from reproof.guest.fuzzing.space import Order, Pools, Space
from reproof.guest.fuzzing.steps import Steps

PARTS = 20  # of a call, before any of which it may be interrupted
_SINGLES = 8  # single calls come before longer sequences: they are cheap, and they are the references
_SIBLINGS = 16  # the most orders in one batch
_FEW_ORDERS = 16  # all of which are tried so soon that state need not guide the search
_MOST_STARTS = 10_000  # of one length, in one lap


class Planned(NamedTuple):
    palette: Palette
    steps: Steps = ()  # an interrupt counts in PARTS
    order: Order = ()
    watched: bool = False  # the planner wants to learn the state that it ends in

    @property
    def plain_order(self) -> Order:
        """Empty where it has a wrapper or an interrupt."""
        return self.order if all(step.is_plain for step in self.steps) else ()


Batch = List[Planned]  # whose sequences have a common start


class Planner:
    """Takes turns between three searches: every order, the sequences that reached new state, and random ones."""

    def __init__(self, space: Space, groups: List[Pools], seed: Any) -> None:
        self._space = space
        self._chance = random.Random(seed)
        self._palettes = Palettes(space, groups, self._chance)
        self._numbers = range(len(space.operations))
        has_many_orders = len(space.operations) ** space.longest > _FEW_ORDERS
        self._shares = {"orders": 2.0, "states": 3.0 if has_many_orders else 0.0, "random": 1.0}
        self._known_states: Set[Hashable] = set()
        self._promising: Deque[Planned] = collections.deque()

    def batches(self) -> Iterator[Batch]:
        """It never ends."""
        simplest = Planned(self._palettes.simplest())
        for number in self._numbers:
            yield [self._along(simplest, (number,) * min(2, self._space.longest))]
        searches = {"random": self._random(), "orders": self._orders(), "states": self._states()}
        for _ in range(_SINGLES):
            yield next(searches["random"])
        spent = dict.fromkeys(searches, 0.0)
        while True:
            name = min((name for name in searches if self._shares[name]), key=spent.__getitem__)
            batch = next(searches[name])
            spent[name] += len(batch) / self._shares[name]
            yield batch

    def learn(self, planned: Planned, state: Optional[Hashable]) -> None:
        """A sequence that has ended in a new state will be continued with each operation."""
        if planned.watched and state is not None and state not in self._known_states:
            self._known_states.add(state)
            self._promising.append(planned)

    def favour_orders(self) -> None:
        self._shares["orders"] = 20

    def _orders(self) -> Iterator[Batch]:
        longest = self._space.longest
        for lap in itertools.count():
            for length in range(min(2, longest), longest + 1):
                yield from self._orders_of_length(length, is_typical=lap % 2 == 0)

    def _orders_of_length(self, length: int, is_typical: bool) -> Iterator[Batch]:
        """A batch has every ending of one start."""
        ending = 2 if len(self._numbers) ** 2 <= _SIBLINGS and length > 1 else 1
        starts = list(itertools.islice(itertools.product(self._numbers, repeat=length - ending), _MOST_STARTS))
        self._chance.shuffle(starts)
        for start in starts:
            batch = [self._along(Planned(self._palettes.draw(is_typical)), start)]
            for _ in range(ending):
                batch = [self._then(planned, number) for planned in batch for number in self._numbers]
            yield batch

    def _states(self) -> Iterator[Batch]:
        """It goes breadth first, and then again with other inputs."""
        for lap in itertools.count():
            self._known_states = {()}
            self._promising.append(Planned(self._palettes.draw(is_typical=lap % 3 < 2)))
            while self._promising:
                start = self._promising.popleft()
                start = start._replace(watched=len(start.order) + 1 < self._space.longest)
                yield [self._then(start, number) for number in self._numbers]
            has_state_to_see = len(self._known_states) > 2
            self._shares["states"] = 3.0 if has_state_to_see else 0.2

    def _random(self) -> Iterator[Batch]:
        wrappers = self._space.wrappers
        for turn in itertools.count():
            lap, first_number = divmod(turn, len(self._numbers))
            planned = Planned(self._palettes.draw(is_typical=False, turn=lap + 1))
            if turn >= _SINGLES:
                yield [self._random_sequence(planned, first_number)]
                continue
            if wrappers:
                planned = planned._replace(steps=(wrappers[lap % len(wrappers)],))
            yield [self._then(planned, first_number)]

    def _random_sequence(self, planned: Planned, first_number: int) -> Planned:
        chance = self._chance
        if self._space.wrappers and chance.random() < 0.6:
            planned = planned._replace(steps=(chance.choice(self._space.wrappers),))
        length = max(chance.randint(1, self._space.longest), chance.randint(1, self._space.longest))
        for position in range(length):
            planned = self._then(planned, chance.randrange(len(self._numbers)) if position else first_number)
            *earlier, last = planned.steps
            if self._space.interrupts and not last.changes and chance.random() < 1 / 3:
                planned = planned._replace(steps=(*earlier, last._replace(interrupt=chance.randrange(PARTS))))
        return planned

    def _along(self, planned: Planned, order: Order) -> Planned:
        for number in order:
            planned = self._then(planned, number)
        return planned

    def _then(self, planned: Planned, number: int) -> Planned:
        step = self._space.operations[number]
        inputs = []
        for key, _ in step.inputs:
            inputs.append((key, self._palettes.text_for((number, key), planned.palette, planned.order)))
        steps = (*planned.steps, step._replace(inputs=tuple(inputs)))
        return Planned(planned.palette, steps, (*planned.order, number), planned.watched)
