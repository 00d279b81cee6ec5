"""Makes a sequence's calls on one object. It runs in a child, which is thrown away afterwards."""

import functools
import os
import random
import sys
import threading
from typing import Any, Dict, Iterable, Iterator, List, NamedTuple, Optional, Tuple

from reproof.guest.fuzzing import interrupting
from reproof.guest.fuzzing.forking import Result, outcome
from reproof.guest.fuzzing.state import State, Watcher, state_of
from reproof.guest.fuzzing.steps import Step, Steps
from reproof.guest.values.frozen import difference, freeze, item, size


class Seen(NamedTuple):
    """One step, as a child saw it."""

    result: Optional[Result]  # None for a wrapper or an interrupted call
    changed: Optional[str] = None  # how an input or an earlier result was changed
    items: Tuple[Result, ...] = ()  # the result's share for each item of the batch
    points: int = 0  # that an interrupted call got past
    parsed: Tuple[str, ...] = ()  # the files in which it was traced
    state: Any = None  # what a Watcher saw after it

    @property
    def died(self) -> bool:
        return self.result is not None and self.result.died is not None


class _Performer:
    def __init__(self, names: Dict[str, Any], watch: bool = False) -> None:
        self.names, self.number = dict(names, item=names.get("item", item)), 0
        self.held: List[Tuple[str, Any, Any]] = []  # inputs and results, and what they were
        self.watcher = Watcher(names["obj"]) if watch else None

    def step(self, step: Step) -> Seen:
        names, self.number = self.names, self.number + 1
        inputs = {key: eval(_compiled(text), names) for key, text in step.inputs}
        function = eval(_compiled(step.call.partition("(")[0]), names)
        first = [names["obj"]] if step.call.endswith("(obj") else []

        def call() -> Any:
            return function(*first, **inputs)

        if step.wraps:
            names["obj"], self.watcher = call(), None
            if names["obj"] is None:
                raise TypeError(f"the wrapper {step.name} must return the wrapped object")
            return Seen(None)
        if step.interrupt is not None:
            points = interrupting.interrupted(names["obj"], step.interrupt, call)
            return Seen(None, self._changed(), points=points, parsed=tuple(interrupting.parsed))
        self.held += [(f"call {self.number}'s input {key}", value, freeze(value)) for key, value in inputs.items()]
        count = size(inputs[step.batch]) if step.batch else 0
        result, value = outcome(call, names["obj"])
        changed = self._changed()
        shares: Tuple[Result, ...] = ()
        if result.kind == "value" and value is not names["obj"]:
            self.held.append((f"call {self.number}'s result", value, result.value))
            shares = tuple(Result(freeze(item(value, index))) for index in range(count if count > 1 else 0))
        return Seen(result, changed, shares, state=self.watcher and self.watcher.look())

    def _changed(self) -> Optional[str]:
        changes = (difference(freeze(now), before, 0, 0, what) for what, now, before in self.held)
        changed = next(filter(None, changes), None)
        self.held = [] if changed else self.held
        return changed


def perform(names: Dict[str, Any], steps: Steps, reseed: bool = False, watch: bool = False) -> Iterator[Seen]:
    if reseed:
        _reseed()
    return map(_Performer(names, watch).step, steps)


def perform_all(names: Dict[str, Any], sequences: List[Steps], watch: bool) -> Iterator[Tuple[int, int, Seen]]:
    """Forks where the sequences part. Gives a sequence's number, a count of its steps, and the last of those.

    It leaves out what follows a crash, or a call that started a thread, which a fork would lose.
    """
    performer, threads = _Performer(names, watch), threading.active_count()

    def branch(numbers: List[int], depth: int) -> Iterator[Tuple[int, int, Seen]]:
        yield numbers[0], depth + 1, performer.step(sequences[numbers[0]][depth])
        yield from fan_out(numbers, depth + 1)

    def fan_out(numbers: Iterable[int], depth: int) -> Iterator[Tuple[int, int, Seen]]:
        by_step: Dict[Step, List[int]] = {}
        for number in numbers:
            if len(sequences[number]) > depth:
                by_step.setdefault(sequences[number][depth], []).append(number)
        branches = list(by_step.values())
        for each in branches[:-1] if threading.active_count() == threads else ():
            sys.stdout.flush()
            pid = os.fork()
            if pid == 0:
                try:
                    yield from branch(each, depth)
                finally:
                    os._exit(0)
            os.waitpid(pid, 0)
        for each in branches[-1:]:
            yield from branch(each, depth)

    return fan_out(range(len(sequences)), 0)


def states_after(names: Dict[str, Any], sequences: List[Steps]) -> Iterator[Tuple[int, State]]:
    """By their lengths. Each of the sequences is a start of the first."""
    performer = _Performer(names)
    for count in range(len(sequences[0]) + 1):
        if count:
            performer.step(sequences[0][count - 1])
        if count in map(len, sequences):
            yield count, state_of(names["obj"])


@functools.lru_cache(maxsize=1000)
def _compiled(text: str) -> Any:
    return compile(text, "<input>", "eval")


def _reseed() -> None:
    """A fork copies the generators, which would make a random call look repeatable."""
    seed = int.from_bytes(os.urandom(3), "big")
    random.seed(seed)
    for module, function in (("numpy.random", "seed"), ("torch", "manual_seed"), ("paddle", "seed")):
        if module in sys.modules:
            getattr(sys.modules[module], function)(seed)
