"""Makes a finding small: fewer calls first, then simpler inputs."""

import itertools
from typing import Dict, Iterator, List, Optional, Tuple

from .inputs import Inputs
from .oracles import Oracles
from .planning import Slot
from .steps import Counterexample, Step, Steps


class Shrinker:
    def __init__(self, finding: Counterexample, oracles: Oracles, inputs: Inputs) -> None:
        self.best, self.oracles, self.inputs = finding, oracles, inputs

    def drop_steps(self) -> None:
        while any(map(self._accept, _shorter(self.best.steps))):
            pass

    def simplify_inputs(self) -> None:
        steps = self.best.steps
        self._accept(tuple(self._simplest(step) for step in steps))
        # Equal inputs are shrunk together, as the bug may need them equal, and then each step's alone.
        for slot, text in dict.fromkeys(each for step in self.best.steps for each in self._slots(step)):
            self._shrink(slot, text)
        for place in range(len(self.best.steps)):
            for key, _ in self.best.steps[place].inputs if place < len(self.best.steps) else ():
                steps = self.best.steps
                self._accept(
                    (*steps[:place], *(self._simplest(s, key) for s in steps[place:][:1]), *steps[place + 1 :])
                )

    def _shrink(self, slot: Slot, text: str) -> None:
        steps = self.best.steps
        at_rest = not self.inputs.tied and text == self.inputs.simplest(slot, text)
        if at_rest or not any((slot, text) in self._slots(step) for step in steps):
            return
        for everywhere in (True, False):

            def replaced(new: Dict[str, str], everywhere: bool = everywhere) -> Steps:
                return tuple(self._replaced(step, new, slot, everywhere or self.inputs.tied) for step in steps)

            if replaced({text: "?"}, True) != replaced({text: "?"}, False) or everywhere:
                found = self.inputs.shrink(slot, text, lambda new: self._same_bug(replaced(new)) is not None)
                if self._accept(replaced(found)):
                    return

    def _replaced(self, step: Step, new: Dict[str, str], drawn_for: Slot, everywhere: bool) -> Step:
        def fits(slot: Slot, text: str) -> bool:
            return text in new and (
                slot == drawn_for or (everywhere and self.inputs.allows(slot, new[text], drawn_for))
            )

        return step._replace(
            inputs=tuple((s[1], new[text] if fits(s, text) else text) for s, text in self._slots(step))
        )

    def _simplest(self, step: Step, only: Optional[str] = None) -> Step:
        inputs = [
            (slot[1], self.inputs.simplest(slot, text) if only in (None, slot[1]) else text)
            for slot, text in self._slots(step)
        ]
        return step._replace(inputs=tuple(inputs))

    def _slots(self, step: Step) -> List[Tuple[Slot, str]]:
        return [((step.number, key), text) for key, text in step.inputs]

    def _same_bug(self, steps: Steps) -> Optional[Counterexample]:
        return next((each for each in self.oracles.findings(steps, like=self.best) if each.key == self.best.key), None)

    def _accept(self, steps: Steps) -> bool:
        found = self._same_bug(steps) if steps != self.best.steps else None
        self.best = found or self.best
        return found is not None


def _shorter(steps: Steps) -> Iterator[Steps]:
    """Without one or two of the steps before the last, or with an interrupted call made whole."""
    places = range(len(steps) - 1)
    for dropped in [*itertools.combinations(places, 1), *itertools.combinations(places, 2)]:
        yield tuple(step for place, step in enumerate(steps) if place not in dropped)
    for place in places:
        if steps[place].interrupt is not None:
            yield (*steps[:place], steps[place]._replace(interrupt=None), *steps[place + 1 :])
