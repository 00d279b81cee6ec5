"""Makes a sequence's calls on one object. It runs in a child, which is thrown away afterwards."""

import os
import random
import sys
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ..values import difference, freeze, item, size
from .forking import Result, outcome
from .interrupting import interrupted
from .state import State, state_of
from .steps import Step


class Seen(NamedTuple):
    """One step, as a child saw it."""

    result: Optional[Result]  # None for a wrapper or an interrupted call
    changed: Optional[str] = None  # how an input or an earlier result was changed
    items: Tuple[Result, ...] = ()  # the result's share for each item of the batch
    points: int = 0  # that an interrupted call got past

    @property
    def died(self) -> bool:
        return self.result is not None and self.result.died is not None


def perform(names: Dict[str, Any], steps: Sequence[Step], reseed: bool = False) -> Iterator[Seen]:
    if reseed:
        _reseed()
    held: List[Tuple[str, Any, Any]] = []
    for number, step in enumerate(steps, start=1):
        inputs = {key: eval(text, {"item": item, **names}) for key, text in step.inputs}
        function = eval(step.call.partition("(")[0], names)
        first = [names["obj"]] if step.call.endswith("(obj") else []

        def call() -> Any:
            return function(*first, **inputs)  # noqa: B023

        if step.wraps:
            names["obj"] = call()
            if names["obj"] is None:
                raise TypeError(f"the wrapper {step.name} must return the wrapped object")
            yield Seen(None)
            continue
        points = 0
        if step.interrupt is not None:
            result, value, points = None, None, interrupted(names["obj"], step.interrupt, call)
        else:
            held += [(f"call {number}'s input {key}", value, freeze(value)) for key, value in inputs.items()]
            count = size(inputs[step.batch]) if step.batch else 0
            result, value = outcome(call, names["obj"])
        changes = (difference(freeze(now), before, 0, 0, what) for what, now, before in held)
        changed = next(filter(None, changes), None)
        held = [] if changed else held
        shares: Tuple[Result, ...] = ()
        if result is not None and result.kind == "value" and value is not names["obj"]:
            held.append((f"call {number}'s result", value, result.value))
            shares = tuple(Result(freeze(item(value, index))) for index in range(count if count > 1 else 0))
        yield Seen(result, changed, shares, points)


def state_after(names: Dict[str, Any], steps: Sequence[Step]) -> Iterator[State]:
    subject = names["obj"]
    list(perform(names, steps))
    yield state_of(subject)


def _reseed() -> None:
    """A fork copies the generators, which would make a random call look repeatable."""
    seed = int.from_bytes(os.urandom(3), "big")
    random.seed(seed)
    for module, function in (("numpy.random", "seed"), ("torch", "manual_seed"), ("paddle", "seed")):
        if module in sys.modules:
            getattr(sys.modules[module], function)(seed)
