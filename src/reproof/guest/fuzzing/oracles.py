"""Runs a sequence, and holds each of its calls against the properties."""

import sys
from typing import Callable, Dict, Iterable, Iterator, List, Optional, Set, Tuple

from reproof.guest.fuzzing.performing import StepOutcome
from reproof.guest.fuzzing.planning import PARTS
from reproof.guest.fuzzing.results import CallResult, Tolerances
from reproof.guest.fuzzing.steps import CallStep, Counterexample, Steps, reference_for, starts_of

# Runs steps on a fresh object. The two flags ask for other random numbers, and for the states.
Perform = Callable[[Steps, bool, bool], List[StepOutcome]]


class Unstable(Exception):
    """Two runs of the reference gave different results, so comparing with it proves nothing."""


class Oracles:
    def __init__(self, perform: Perform, tolerances: Tolerances) -> None:
        self.tolerances = tolerances
        self._perform = perform
        self._outcomes: Dict[Steps, StepOutcome] = {}  # each step's, by the steps up to and including it
        self._not_references: List[Steps] = []
        self._agreements: Dict[Steps, int] = {}  # how often a reference has agreed with itself
        self._watched: Set[Steps] = set()

    def watch(self, sequences: Iterable[Steps]) -> None:
        """From now on, the runs of these sequences tell their state."""
        self._watched = set(sequences)
        for steps in self._watched:
            if steps in self._outcomes and self._outcomes[steps].state is None:
                del self._outcomes[steps]

    def findings(self, steps: Steps, like: Optional[Counterexample] = None) -> Iterator[Counterexample]:
        """What is wrong with the sequence, in the order in which it shows. `like` spares the runs for other bugs."""
        for done, outcome in zip(starts_of(steps), self.run(steps)):
            if outcome.changed:
                yield Counterexample("aliasing", done, outcome.changed, "value")
            if outcome.result is not None and _may_be_like(done, outcome.result, like):
                reference = reference_for(done)
                yield from self._against_reference(done, outcome.result)
                yield from self._not_returning(reference)
                yield from self._against_single_items(reference, like)

    def insist_on_stable(self, reference: Steps, runs: int = 2) -> None:
        while reference and self._agreements.get(reference, 0) < runs:
            again = self._perform(reference, True, False)[-1].result or CallResult()
            difference = self._difference(again, reference)
            if difference:
                raise Unstable(f"{reference[-1]} disagrees with itself on fresh objects: {difference}")
            self._agreements[reference] = self._agreements.get(reference, 0) + 1

    def run(self, steps: Steps) -> List[StepOutcome]:
        """The list is shorter than `steps` where one of them took the process down."""
        starts = starts_of(steps)
        outcomes = [self._outcomes[start] for start in starts if start in self._outcomes]
        if len(outcomes) < len(steps) and not any(outcome.died for outcome in outcomes):
            outcomes = self._perform(steps, False, steps in self._watched)
            self.remember(zip(starts, outcomes))
        return outcomes

    def yet_to_run(self, sequences: Iterable[Steps]) -> List[Steps]:
        """Of these sequences and their references."""
        wanted = []
        for steps in sequences:
            wanted += [steps, *map(reference_for, starts_of(steps))]
        return [steps for steps in dict.fromkeys(wanted) if steps not in self._outcomes]

    def remember(self, outcomes: Iterable[Tuple[Steps, StepOutcome]]) -> None:
        for steps, outcome in outcomes:
            if steps not in self._outcomes:
                self._outcomes[steps] = outcome
                if steps != reference_for(steps):
                    self._not_references.append(steps)

    def forget_all_but_references(self) -> None:
        """Results can be large, and each fork pays for this process's memory."""
        while self._not_references:
            self._outcomes.pop(self._not_references.pop(), None)

    def forget_all(self) -> None:
        self._outcomes.clear()

    def with_retries(self, steps: Steps) -> Steps:
        """Each interrupt is placed inside its call, and the call is then made again, as a user would."""
        placed: List[CallStep] = []
        for step in steps:
            if step.interrupt is not None:
                points = self.run((step._replace(interrupt=sys.maxsize),))[-1].points
                placed.append(step._replace(interrupt=step.interrupt * points // PARTS))
            placed.append(step._replace(interrupt=None))
        return tuple(placed)

    def _against_reference(self, done: Steps, result: CallResult) -> Iterator[Counterexample]:
        """The wrapper is blamed only where the same calls are right without it."""
        reference = reference_for(done)
        difference = self._difference(result, reference) if reference != done else None
        if not difference:
            return
        unwrapped = tuple(step for step in done if not step.wraps)
        unwrapped_result = self.run(unwrapped)[-1].result
        unwrapped_difference = self._difference(unwrapped_result, reference) if unwrapped_result else None
        if unwrapped_result and unwrapped_difference:
            yield Counterexample("history", unwrapped, unwrapped_difference, unwrapped_result.kind, reference)
        else:
            yield Counterexample("wrapper", done, difference, result.kind, reference)

    def _not_returning(self, reference: Steps) -> Iterator[Counterexample]:
        result = self._last_outcome(reference).result
        if reference[-1].must_return and result and not result.has_value:
            yield Counterexample("returns", reference, f"the call {result}", result.kind)

    def _against_single_items(self, reference: Steps, like: Optional[Counterexample]) -> Iterator[Counterexample]:
        shares = list(enumerate(self._last_outcome(reference).items))
        if like:
            shares = shares[: like.item + 1][-1:] if like.broken == "batch" else []
        for index, share in reversed(shares):  # an earlier item is more likely to spoil a later one
            single = (*reference[:-1], reference[-1].with_one_item(index))
            difference = self._difference(share, single)
            if difference:
                detail = f"item {index} of the batch: {difference}"
                yield Counterexample("batch", reference, detail, "value", single, index)

    def _last_outcome(self, steps: Steps) -> StepOutcome:
        return self._outcomes.get(steps) or self.run(steps)[-1]

    def _difference(self, result: CallResult, reference: Steps) -> Optional[str]:
        return result.against(self._last_outcome(reference).result or CallResult(), self.tolerances)


def _may_be_like(done: Steps, result: CallResult, like: Optional[Counterexample]) -> bool:
    if like is None:
        return True
    if like.broken == "aliasing" or like.steps[-1].name != done[-1].name:
        return False
    return like.broken != "wrapper" or (result.kind == like.kind and done[0].wraps)
