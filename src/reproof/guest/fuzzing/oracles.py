"""Runs a sequence, and holds each of its calls against the properties."""

import sys
from typing import Callable, Dict, Iterable, Iterator, List, Optional, Set, Tuple

from reproof.guest.fuzzing.forking import Result
from reproof.guest.fuzzing.performing import Seen
from reproof.guest.fuzzing.planning import PARTS
from reproof.guest.fuzzing.steps import Counterexample, Step, Steps, needed_by

Tolerances = Tuple[float, float]  # rtol and atol


class Unstable(Exception):
    """Two runs of the reference gave different results, so comparing with it proves nothing."""


class Oracles:
    def __init__(self, perform: Callable[[Steps, bool, bool], List[Seen]], tolerances: Tolerances) -> None:
        """`perform` runs steps on a fresh object. Its flags ask for other random numbers, and for the states."""
        self.perform, self.tolerances = perform, tolerances
        self.seen: Dict[Steps, Seen] = {}  # by the steps up to and including it
        self._passing: List[Steps] = []  # those of them that are no reference
        self._repeated: Dict[Steps, int] = {}  # how often a reference has agreed with itself
        self.watched: Set[Steps] = set()

    def watch(self, sequences: Iterable[Steps]) -> None:
        """From now on, the runs of these sequences tell their state."""
        self.watched = set(sequences)
        for steps in self.watched:
            if steps in self.seen and self.seen[steps].state is None:
                del self.seen[steps]

    def findings(self, steps: Steps, like: Optional[Counterexample] = None) -> Iterator[Counterexample]:
        """What is wrong with the sequence, in the order in which it shows. `like` spares the runs for other bugs."""
        for count, seen in enumerate(self.run(steps), start=1):
            done, last = steps[:count], steps[count - 1]
            if seen.changed:
                yield Counterexample("aliasing", done, seen.changed, "value")
            if seen.result is None or (like and (like.broken == "aliasing" or like.steps[-1].name != last.name)):
                continue
            reference = needed_by(done)
            if like and like.broken == "wrapper" and (seen.result.kind != like.kind or not done[0].wraps):
                continue
            expected = seen if reference == done else self._last(reference)
            problem = expected is not seen and seen.result.against(expected.result or Result(), *self.tolerances)
            if problem:
                plain = tuple(step for step in done if not step.wraps)
                alone = self.run(plain)[-1].result
                if alone is None or not self._differs(alone, reference):
                    yield Counterexample("wrapper", done, problem, seen.result.kind, reference)
                else:
                    yield Counterexample("history", plain, self._differs(alone, reference) or "", alone.kind, reference)
            if last.must_return and expected.result and expected.result.kind != "value":
                yield Counterexample("returns", reference, f"the call {expected.result}", expected.result.kind)
            shares = list(enumerate(expected.items)) if not like or like.broken == "batch" else []
            shares = shares[: like.item + 1][-1:] if like else shares
            for index, share in reversed(shares):  # an earlier item is more likely to spoil a later one
                single = (*reference[:-1], last._replace(inputs=_with_item(last, index), batch=None))
                problem = self._differs(share, single)
                if problem:
                    detail = f"item {index} of the batch: {problem}"
                    yield Counterexample("batch", reference, detail, "value", single, index)

    def insist_on_stable(self, reference: Steps, runs: int = 2) -> None:
        while reference and self._repeated.get(reference, 0) < runs:
            doubt = self._differs(self.perform(reference, True, False)[-1].result or Result(), reference)
            if doubt:
                raise Unstable(f"{reference[-1]} disagrees with itself on fresh objects: {doubt}")
            self._repeated[reference] = self._repeated.get(reference, 0) + 1

    def run(self, steps: Steps) -> List[Seen]:
        """Shorter than `steps` where one of them took the process down."""
        prefixes = [steps[: count + 1] for count in range(len(steps))]
        known = [seen for seen in map(self.seen.get, prefixes) if seen]
        if len(known) < len(steps) and not any(seen.died for seen in known):
            known = self.perform(steps, False, steps in self.watched)
            self.remember(zip(prefixes, known))
        return known

    def unknown(self, sequences: Iterable[Steps]) -> List[Steps]:
        """Which of these sequences and of their references have yet to run."""
        wanted = [
            each
            for steps in sequences
            for each in (steps, *(needed_by(steps[: count + 1]) for count in range(len(steps))))
        ]
        return [each for each in dict.fromkeys(wanted) if each not in self.seen]

    def remember(self, results: Iterable[Tuple[Steps, Seen]]) -> None:
        for steps, seen in results:
            if steps not in self.seen:
                self.seen[steps] = seen
                self._passing += [] if all(step.changes for step in steps[:-1]) else [steps]

    def forget(self) -> None:
        """All but the references, since results can be large, and each fork pays for this process's memory."""
        while self._passing:
            self.seen.pop(self._passing.pop(), None)

    def with_retries(self, steps: Steps) -> Steps:
        """Each interrupt is placed inside its call, and the call is then made again, as a user would."""
        placed: List[Step] = []
        for step in steps:
            if step.interrupt is not None:
                points = self.run((step._replace(interrupt=sys.maxsize),))[-1].points
                placed.append(step._replace(interrupt=step.interrupt * points // PARTS))
            placed.append(step._replace(interrupt=None))
        return tuple(placed)

    def _last(self, steps: Steps) -> Seen:
        return self.seen.get(steps) or self.run(steps)[-1]

    def _differs(self, result: Result, reference: Steps) -> Optional[str]:
        return result.against(self._last(reference).result or Result(), *self.tolerances)


def _with_item(step: Step, index: int) -> Tuple[Tuple[str, str], ...]:
    return tuple((key, f"item({text}, {index})" if key == step.batch else text) for key, text in step.inputs)
