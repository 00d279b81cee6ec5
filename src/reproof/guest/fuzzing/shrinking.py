"""Makes a finding small: fewer calls first, then simpler inputs."""

import contextlib
import itertools
from typing import Callable, Iterator, List, NamedTuple, Optional, Tuple

from reproof.guest.fuzzing import forking
from reproof.guest.fuzzing.children import Children
from reproof.guest.fuzzing.inputs import InputPools, Replacements
from reproof.guest.fuzzing.oracles import Oracles
from reproof.guest.fuzzing.performing import Names, StepOutcome, perform
from reproof.guest.fuzzing.space import Slot
from reproof.guest.fuzzing.steps import CallStep, Counterexample, Steps


class _Simplified(NamedTuple):
    steps: Steps
    imports: List[str]  # which the simpler inputs may need


class FindingShrinker:
    def __init__(self, finding: Counterexample, oracles: Oracles, inputs: InputPools) -> None:
        self.best = finding
        self._oracles = oracles
        self._inputs = inputs

    def drop_steps(self, at_once: int) -> None:
        has_dropped = True
        while has_dropped:
            has_dropped = any(self._accept(steps) for steps in _shorter(self.best.steps, at_once))

    def try_simplest(self) -> bool:
        """Tells whether every input is now its argument's simplest."""
        if self._inputs.are_tied:
            return False
        steps = tuple(self._with_simplest(step) for step in self.best.steps)
        return steps == self.best.steps or self._accept(steps)

    def simplify_inputs(self) -> None:
        """Equal inputs are replaced together at first, as the bug may need them equal."""
        for slot, text in self._used_inputs():
            self._accept(self._replaced(slot, {text: self._inputs.simplest(slot, text)}))
        self._try_smaller_shapes()
        self._try_simplest_one_by_one()
        for slot, text in self._used_inputs():
            if (slot, text) in self._used_inputs():
                self._ask_hypothesis(slot, text)

    def simplify_in_one_child(self, children: Children, is_cheap_to_build: Callable[[], bool]) -> bool:
        """Saves a fork for each try, where the object is cheap to build or the bug takes one call.

        Tells whether that gave a result which holds in isolation.
        """
        steps = self.best.steps
        if not children.are_forks or self._oracles.run(steps)[-1].died:
            return False
        reuses_object = len(steps) == 1 and not steps[0].changes
        if not (reuses_object or is_cheap_to_build()):
            return False
        with contextlib.suppress(forking.KitError):
            for simplified in children.run(self._simplify_here, children, reuses_object).items:
                children.source.learn(simplified.imports)
                return simplified.steps == steps or self._accept(simplified.steps)
        return False

    def _simplify_here(self, names: Names, children: Children, reuses_object: bool) -> Iterator[_Simplified]:
        """This runs in the child, on the child's copy of the shrinker."""

        def perform_here(steps: Steps, reseed: bool, watch: bool) -> List[StepOutcome]:
            forking.still_working()
            subject = names["obj"] if reuses_object else names[children.build_name]()
            return list(perform(dict(children.source.names, obj=subject), steps))

        before = self.best.steps
        self._oracles = Oracles(perform_here, self._oracles.tolerances)
        self.simplify_inputs()
        if self.best.steps != before or self._same_bug(before):  # otherwise the tries have spoiled each other
            yield _Simplified(self.best.steps, list(children.source.imports.values()))

    def _try_smaller_shapes(self) -> None:
        for slot in dict.fromkeys(slot for slot, _ in self._used_inputs()):
            texts = [text for used_slot, text in self._used_inputs() if used_slot == slot]
            for replacements in self._inputs.of_smaller_shapes(slot, texts):
                if self._accept(self._replaced(slot, replacements)):
                    break

    def _try_simplest_one_by_one(self) -> None:
        numbered = list(enumerate(self.best.steps))
        for position, step in reversed(numbered):
            for key, _ in step.inputs:
                steps = list(self.best.steps)
                if position < len(steps):  # a simpler input may have let the bug show earlier
                    steps[position] = self._with_simplest(steps[position], only=key)
                    self._accept(tuple(steps))

    def _ask_hypothesis(self, slot: Slot, text: str) -> None:
        def fails(replacements: Replacements) -> bool:
            return self._same_bug(self._replaced(slot, replacements)) is not None

        if self._inputs.are_tied or text != self._inputs.simplest(slot, text):
            self._accept(self._replaced(slot, self._inputs.shrink(slot, text, fails)))

    def _used_inputs(self) -> List[Tuple[Slot, str]]:
        used = (((step.number, key), text) for step in self.best.steps for key, text in step.inputs)
        return list(dict.fromkeys(used))

    def _replaced(self, drawn_for: Slot, replacements: Replacements) -> Steps:
        steps = []
        for step in self.best.steps:
            inputs = dict(step.inputs)
            for key, text in step.inputs:
                if text in replacements and self._inputs.allows((step.number, key), replacements[text], drawn_for):
                    inputs[key] = replacements[text]
            steps.append(step._replace(inputs=tuple(inputs.items())))
        return tuple(steps)

    def _with_simplest(self, step: CallStep, only: Optional[str] = None) -> CallStep:
        inputs = dict(step.inputs)
        for key, text in step.inputs:
            if only in (None, key):
                inputs[key] = self._inputs.simplest((step.number, key), text)
        return step._replace(inputs=tuple(inputs.items()))

    def _same_bug(self, steps: Steps) -> Optional[Counterexample]:
        findings = self._oracles.findings(steps, like=self.best)
        return next((finding for finding in findings if finding.key == self.best.key), None)

    def _accept(self, steps: Steps) -> bool:
        """Takes these steps as the best so far, if they are others and show the same bug."""
        finding = self._same_bug(steps) if steps != self.best.steps else None
        if finding is None:
            return False
        self.best = finding
        return True


def _shorter(steps: Steps, at_once: int) -> Iterator[Steps]:
    """Without some of the steps before the last, or with an interrupted call made whole."""
    positions = range(len(steps) - 1)
    for count in range(1, at_once + 1):
        for dropped in itertools.combinations(positions, count):
            yield tuple(step for position, step in enumerate(steps) if position not in dropped)
    for position in positions:
        if steps[position].interrupt is not None:
            yield (*steps[:position], steps[position]._replace(interrupt=None), *steps[position + 1 :])
