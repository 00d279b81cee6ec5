"""Makes a sequence's calls on one object. It runs in a child, which is thrown away afterwards."""

import functools
import os
import sys
import threading
from typing import Any, Dict, Iterable, Iterator, List, NamedTuple, Optional, Tuple

from reproof.guest.fuzzing import interrupting
from reproof.guest.fuzzing.batches import item, size_of
from reproof.guest.fuzzing.results import CallResult, change_in, result_of, snapshot_of
from reproof.guest.fuzzing.state import State, StateWatcher, state_of
from reproof.guest.fuzzing.steps import CallStep, Steps
from reproof.guest.values.seeding import GENERATORS
from reproof.protocol.snapshots import Snapshot

Names = Dict[str, Any]  # what a step's source can use. The object is `obj`


class StepOutcome(NamedTuple):
    result: Optional[CallResult]  # None for a wrapper or an interrupted call
    changed: Optional[str] = None  # how an input or an earlier result was changed
    items: Tuple[CallResult, ...] = ()  # the result's share for each item of the batch
    points: int = 0  # that an interrupted call got past
    traced_files: Tuple[str, ...] = ()
    state: Any = None  # what a `StateWatcher` saw after it

    @property
    def died(self) -> bool:
        return self.result is not None and self.result.died is not None


class SharedOutcome(NamedTuple):
    """The outcome of the last of a sequence's first steps."""

    sequence: int  # its number
    length: int
    outcome: StepOutcome


class _Watched(NamedTuple):
    """An input or a result, which no later call may change."""

    name: str
    value: Any
    before: Snapshot


class _Performer:
    def __init__(self, names: Names, watch: bool = False) -> None:
        self._names = {"item": item, **names}
        self._calls = 0
        self._watched: List[_Watched] = []
        self._state_watcher = StateWatcher(names["obj"]) if watch else None

    def step(self, step: CallStep) -> StepOutcome:
        self._calls += 1
        subject = self._names["obj"]
        inputs = {key: eval(_compiled(source), self._names) for key, source in step.inputs}
        function = eval(_compiled(step.callee), self._names)
        arguments = [] if step.is_method else [subject]
        call = functools.partial(function, *arguments, **inputs)
        if step.wraps:
            return self._wrap(step, call())
        if step.interrupt is not None:
            points = interrupting.interrupted(subject, step.interrupt, call)
            return StepOutcome(None, self._change(), points=points, traced_files=interrupting.traced_files())
        for key, value in inputs.items():
            self._watched.append(_Watched(f"call {self._calls}'s input {key}", value, snapshot_of(value)))
        batch_size = size_of(inputs[step.batch]) if step.batch else 0
        return self._call(call, batch_size)

    def _wrap(self, step: CallStep, wrapped: Any) -> StepOutcome:
        if wrapped is None:
            raise TypeError(f"the wrapper {step.name} must return the wrapped object")
        self._names["obj"] = wrapped
        self._state_watcher = None
        return StepOutcome(None)

    def _call(self, call: Any, batch_size: int) -> StepOutcome:
        subject = self._names["obj"]
        result, value = result_of(call, subject)
        changed = self._change()
        shares = []
        if result.has_value and value is not subject:
            self._watched.append(_Watched(f"call {self._calls}'s result", value, result.value))
            if batch_size > 1:
                shares = [CallResult(snapshot_of(item(value, index))) for index in range(batch_size)]
        state = self._state_watcher.look() if self._state_watcher else None
        return StepOutcome(result, changed, tuple(shares), state=state)

    def _change(self) -> Optional[str]:
        for watched in self._watched:
            change = change_in(watched.value, watched.before, watched.name)
            if change:
                self._watched = []  # so that one change is reported once
                return change
        return None


class _Branching:
    """Runs sequences that have a common start, and forks where they part."""

    def __init__(self, performer: _Performer, sequences: List[Steps]) -> None:
        self._performer = performer
        self._sequences = sequences
        self._threads = threading.active_count()

    def from_depth(self, numbers: Iterable[int], depth: int) -> Iterator[SharedOutcome]:
        by_next_step: Dict[CallStep, List[int]] = {}
        for number in numbers:
            if len(self._sequences[number]) > depth:
                by_next_step.setdefault(self._sequences[number][depth], []).append(number)
        if not by_next_step:
            return
        *forked_branches, last_branch = by_next_step.values()
        if threading.active_count() == self._threads:
            for branch in forked_branches:
                yield from self._in_a_fork(branch, depth)
        yield from self._along(last_branch, depth)

    def _in_a_fork(self, branch: List[int], depth: int) -> Iterator[SharedOutcome]:
        """The fork yields to its own copy of the caller, which sends each item up the shared pipe."""
        sys.stdout.flush()
        pid = os.fork()
        if pid == 0:
            try:
                yield from self._along(branch, depth)
            finally:
                os._exit(0)
        os.waitpid(pid, 0)

    def _along(self, branch: List[int], depth: int) -> Iterator[SharedOutcome]:
        first = branch[0]
        yield SharedOutcome(first, depth + 1, self._performer.step(self._sequences[first][depth]))
        yield from self.from_depth(branch, depth + 1)


def perform(names: Names, steps: Steps, reseed: bool = False, watch: bool = False) -> Iterator[StepOutcome]:
    if reseed:
        _reseed()
    return map(_Performer(names, watch).step, steps)


def perform_all(names: Names, sequences: List[Steps], watch: bool) -> Iterator[SharedOutcome]:
    """It leaves out what follows a crash, or a call that started a thread, which a fork would lose."""
    return _Branching(_Performer(names, watch), sequences).from_depth(range(len(sequences)), 0)


def states_after(names: Names, steps: Steps, lengths: List[int]) -> Iterator[State]:
    """The object's state after each of these numbers of steps, which are in rising order."""
    performer = _Performer(names)
    done = 0
    for length in lengths:
        for step in steps[done:length]:
            performer.step(step)
        done = length
        yield state_of(names["obj"])


@functools.lru_cache(maxsize=1000)
def _compiled(source: str) -> Any:
    return compile(source, "<input>", "eval")


def _reseed() -> None:
    """A fork copies the generators, which would make a random call look repeatable."""
    seed = int.from_bytes(os.urandom(3), "big")
    for module, function in GENERATORS.items():
        if module in sys.modules:
            getattr(sys.modules[module], function)(seed)
