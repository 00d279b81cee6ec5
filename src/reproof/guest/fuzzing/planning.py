"""Chooses the next sequences to try. It works on source text alone, and runs nothing."""

import collections
import itertools
import random
from typing import Any, Deque, Dict, Hashable, Iterator, List, NamedTuple, Optional, Set, Tuple

from reproof.guest.fuzzing.steps import Steps

Slot = Tuple[int, str]  # an operation's number, and one of its arguments
Order = Tuple[int, ...]  # the operations' numbers
PARTS = 20  # of a call, before any of which it may be interrupted
_SAME, _NEXT, _ANY = "same", "next", "any"  # how an argument's value follows from its earlier ones
_SINGLES = 8  # single calls come before longer sequences: they are cheap, and they are the references
_SIBLINGS = 16  # the most orders in one batch
_FEW_ORDERS = 16  # all of which are tried so soon that state need not guide the search


class Value(NamedTuple):
    text: str
    shape: str
    number: Any = None  # the value if it is one, by which 3, 3.0 and a cache's key for either are alike


Pools = Dict[Slot, List[Value]]  # each starts with the simplest value


class Space(NamedTuple):
    """The sequences that a campaign allows."""

    operations: Steps  # with empty text for each input
    wrappers: Steps
    longest: int
    interrupts: bool


class Planned(NamedTuple):
    palette: Dict[Slot, Tuple[str, List[str]]]  # for each argument, its rule and the few values that it takes
    steps: Steps = ()  # an interrupt counts in PARTS
    order: Order = ()
    watched: bool = False  # the planner wants to learn the state that it ends in

    @property
    def is_plain(self) -> bool:
        return not any(step.wraps or step.interrupt is not None for step in self.steps)


class Planner:
    """Takes turns between three searches: every order, the sequences that reached new state, and random ones."""

    def __init__(self, space: Space, groups: List[Pools], seed: Any) -> None:
        self.space, self.groups, self.random = space, groups, random.Random(seed)
        self.numbers = range(len(space.operations))
        many = len(space.operations) ** space.longest > _FEW_ORDERS
        self.shares = {"orders": 2.0, "states": 3.0 * many, "random": 1.0}
        self._known: Set[Hashable] = set()
        self._promising: Deque[Planned] = collections.deque()
        # Arguments with one name, such as the key of a get and a set, take the same values.
        names = collections.Counter(key for step in space.operations for key, _ in step.inputs)
        self._links: Dict[Slot, str] = {}
        for number, step in enumerate(space.operations):
            own = [key for key, _ in step.inputs if names[key] == 1]
            self._links.update(((number, key), str(own.index(key)) if key in own else key) for key, _ in step.inputs)

    def batches(self) -> Iterator[List[Planned]]:
        """Without end. The sequences of a batch have a common start."""
        simplest = {slot: (_SAME, [pool[0].text]) for slot, pool in self.groups[0].items()}
        for number in self.numbers:
            yield [self._along(Planned(simplest), (number,) * min(2, self.space.longest))]
        searches = {"random": self._random(), "orders": self._orders(), "states": self._states()}
        for _ in range(_SINGLES):
            yield next(searches["random"])
        spent = dict.fromkeys(searches, 0.0)
        while True:
            name = min((name for name in searches if self.shares[name]), key=spent.__getitem__)
            batch = next(searches[name])
            spent[name] += len(batch) / self.shares[name]
            yield batch

    def learn(self, planned: Planned, state: Optional[Hashable]) -> None:
        """A sequence that has ended in a new state will be continued with each operation."""
        if planned.watched and state is not None and state not in self._known:
            self._known.add(state)
            self._promising.append(planned)

    def _orders(self) -> Iterator[List[Planned]]:
        width, longest = len(self.numbers), self.space.longest
        for lap in itertools.count():
            for length in range(min(2, longest), longest + 1):
                tail = 2 if width**2 <= _SIBLINGS and length > 1 else 1
                starts = list(itertools.islice(itertools.product(self.numbers, repeat=length - tail), 10_000))
                self.random.shuffle(starts)
                for order in starts:
                    batch = [self._along(Planned(self._palette(typical=lap % 2 == 0)), order)]
                    for _ in range(tail):
                        batch = [self._then(each, number) for each in batch for number in self.numbers]
                    yield batch

    def _states(self) -> Iterator[List[Planned]]:
        """Breadth first, and then again with other inputs."""
        for lap in itertools.count():
            self._known = {()}
            self._promising.append(Planned(self._palette(typical=lap % 3 < 2)))
            while self._promising:
                start = self._promising.popleft()
                start = start._replace(watched=len(start.order) + 1 < self.space.longest)
                yield [self._then(start, number) for number in self.numbers]
            self.shares["states"] = 3.0 if len(self._known) > 2 else 0.2  # an object may have no state to see

    def _random(self) -> Iterator[List[Planned]]:
        wrappers, width = self.space.wrappers, len(self.numbers)
        for turn in itertools.count():
            # Each drawn value has its turn, as the first value of its argument.
            planned = Planned(self._palette(typical=False, first=turn // width + 1))
            if turn < _SINGLES:
                wrapped = wrappers[turn // width % len(wrappers) :][:1] if wrappers else ()
                yield [self._then(planned._replace(steps=wrapped), turn % width)]
                continue
            if wrappers and self.random.random() < 0.6:
                planned = planned._replace(steps=(self.random.choice(wrappers),))
            length = max(self.random.randint(1, self.space.longest) for _ in range(2))
            for place in range(length):
                planned = self._then(planned, self.random.randrange(width) if place else turn % width)
                last = planned.steps[-1]
                if self.space.interrupts and not last.changes and self.random.random() < 1 / 3:
                    cut = last._replace(interrupt=self.random.randrange(PARTS))
                    planned = planned._replace(steps=(*planned.steps[:-1], cut))
            yield [planned]

    def _palette(self, typical: bool, first: Optional[int] = None) -> Dict[Slot, Tuple[str, List[str]]]:
        """Typically a stale cache shows when a read is repeated, and each change between has new values."""
        pools, palette = self.random.choice(self.groups), {}
        chosen: Dict[str, List[Value]] = {}
        for slot, pool in pools.items():
            link = self._links[slot]
            if link not in chosen or any(value not in pool for value in chosen[link]):
                in_turn = first is not None and first < len(pool) and (len(pool) > 8 or len(pools) == 1)
                chosen[link] = self._alike(pool[first or 0] if in_turn else self.random.choice(pool), pool)
            varies = self.space.operations[slot[0]].changes and not self._is_read(slot)
            rule = (_NEXT if varies else _SAME) if typical else self.random.choice((_SAME, _NEXT, _NEXT, _ANY))
            palette[slot] = rule, [value.text for value in chosen[link]]
        return palette

    def _is_read(self, slot: Slot) -> bool:
        return any(key == slot[1] and not self.space.operations[number].changes for number, key in self._links)

    def _alike(self, first: Value, pool: List[Value]) -> List[Value]:
        """With up to three more values, which more often than not have its shape."""
        others = [value for value in pool if value.text != first.text]
        alike = [value for value in others if value.shape == first.shape] if self.random.random() < 0.6 else []
        twins = [value for value in others if value.number == first.number is not None]
        others = (twins if self.random.random() < 0.5 else []) or alike or others
        return [first, *self.random.sample(others, min(3, len(others)))]

    def _along(self, planned: Planned, order: Order) -> Planned:
        for number in order:
            planned = self._then(planned, number)
        return planned

    def _then(self, planned: Planned, number: int) -> Planned:
        step, inputs = self.space.operations[number], []
        for key, _ in step.inputs:
            rule, texts = planned.palette[number, key]
            if rule == _NEXT:
                place = sum((earlier, key) in self._links for earlier in planned.order)
            else:
                place = self.random.randrange(3) if rule == _ANY else 0
            inputs.append((key, texts[place % len(texts)]))
        steps = (*planned.steps, step._replace(inputs=tuple(inputs)))
        return Planned(planned.palette, steps, (*planned.order, number), planned.watched)


class Coverage:
    """The orders of operations that were tried with no wrapper and no interrupt."""

    def __init__(self, space: Space) -> None:
        self.width = len(space.operations)
        self.orders: List[Set[Order]] = [set() for _ in range(space.longest)]

    def add(self, order: Order) -> None:
        for length in range(1, len(order) + 1):
            self.orders[length - 1].add(order[:length])

    @property
    def counts(self) -> List[int]:
        return list(map(len, self.orders))

    @property
    def is_whole(self) -> bool:
        return bool(len(self.orders[-1]) == self.width ** len(self.orders))
