"""The sequences that a campaign allows, and how many of their orders have been tried."""

from typing import Any, Dict, List, NamedTuple, Set, Tuple

from reproof.guest.fuzzing.campaign import Campaign
from reproof.guest.fuzzing.source import InputSource
from reproof.guest.fuzzing.steps import CallStep, Steps

Slot = Tuple[int, str]  # an operation's number, and one of its arguments
Order = Tuple[int, ...]  # the operations' numbers


class DrawnValue(NamedTuple):
    text: str  # its source
    shape: str
    number: Any = None  # the value if it is one, by which 3, 3.0 and a cache's key for either are alike


Pools = Dict[Slot, List[DrawnValue]]  # each starts with the simplest value


class Space(NamedTuple):
    operations: Steps  # with empty text for each input
    wrappers: Steps
    longest: int
    interrupts: bool


def space_of(campaign: Campaign, source: InputSource) -> Space:
    operations = []
    for number, operation in enumerate(campaign.operations):
        function = operation.call
        call = f"obj.{function}(" if isinstance(function, str) else f"{source.name(function)}(obj"
        inputs = tuple((key, "") for key in operation.inputs or {})
        step = CallStep(call, inputs, operation.batch, operation.changes, operation.must_return, number=number)
        operations.append(step)
    wrappers = tuple(CallStep(f"{source.name(wrapper)}(obj", wraps=True) for wrapper in campaign.wrappers)
    return Space(tuple(operations), wrappers, campaign.steps, campaign.interrupts)


class OrderCoverage:
    """The orders of operations that were tried with no wrapper and no interrupt."""

    def __init__(self, space: Space) -> None:
        self._width = len(space.operations)
        self._by_length: List[Set[Order]] = [set() for _ in range(space.longest)]

    def add(self, order: Order) -> None:
        for length in range(1, len(order) + 1):
            self._by_length[length - 1].add(order[:length])

    @property
    def counts(self) -> List[int]:
        return [len(orders) for orders in self._by_length]

    @property
    def is_whole(self) -> bool:
        return bool(self.counts[-1] == self._width ** len(self._by_length))
