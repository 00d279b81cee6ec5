"""Makes a finding small: fewer calls first, then simpler inputs."""

import contextlib
import itertools
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

from reproof.guest.fuzzing import forking
from reproof.guest.fuzzing.children import Children
from reproof.guest.fuzzing.inputs import Inputs
from reproof.guest.fuzzing.oracles import Oracles
from reproof.guest.fuzzing.performing import Seen, perform
from reproof.guest.fuzzing.planning import Slot
from reproof.guest.fuzzing.steps import Counterexample, Step, Steps


class Shrinker:
    def __init__(self, finding: Counterexample, oracles: Oracles, inputs: Inputs) -> None:
        self.best, self.oracles, self.inputs = finding, oracles, inputs

    def drop_steps(self, at_once: int) -> None:
        while any(map(self.accept, _shorter(self.best.steps, at_once))):
            pass

    def try_simplest(self) -> bool:
        """Tells whether every input is now its argument's simplest."""
        steps = tuple(map(self._simplest, self.best.steps))
        return not self.inputs.tied and (steps == self.best.steps or self.accept(steps))

    def simplify_inputs(self) -> None:
        """Equal inputs are replaced together, as the bug may need them equal."""
        for slot, text in self._used():
            self.accept(self._replaced(slot, {text: self.inputs.simplest(slot, text)}))
        for slot in dict.fromkeys(slot for slot, _ in self._used()):
            texts = [text for other, text in self._used() if other == slot]
            any(self.accept(self._replaced(slot, new)) for new in self.inputs.of_smaller_shapes(slot, texts))
        for place in reversed(range(len(self.best.steps))):
            for key, _ in self.best.steps[place].inputs if place < len(self.best.steps) else ():
                self.accept(tuple(self._simplest(s, key) if n == place else s for n, s in enumerate(self.best.steps)))
        for slot, text in self._used():
            if (slot, text) in self._used():
                self._ask_hypothesis(slot, text)

    def simplify_in_one_child(self, children: Children, is_cheap: Callable[[], bool]) -> bool:
        """Saves a fork for each try, where the object is cheap to build or the bug takes one call.

        Tells whether that gave a result which holds in isolation.
        """
        steps = self.best.steps
        reuse = len(steps) == 1 and not steps[0].changes
        if children.spawner or self.oracles.run(steps)[-1].died or not (reuse or is_cheap()):
            return False

        def work(names: Dict[str, Any]) -> Iterator[Tuple[Steps, List[str]]]:
            def run(steps: Steps, *_: bool) -> List[Seen]:
                forking.still_working()
                subject = names["obj"] if reuse else names[children.build]()
                return list(perform(dict(children.source.names, obj=subject), steps))

            self.oracles = Oracles(run, self.oracles.tolerances)
            self.simplify_inputs()
            if self.best.steps != steps or self.same_bug(steps):  # or the tries have spoiled each other
                yield self.best.steps, list(children.source.imports.values())

        with contextlib.suppress(forking.KitError):
            for simpler, imports in children.run(work)[0]:
                children.source.learn(imports)
                return simpler == steps or self.accept(simpler)
        return False

    def _ask_hypothesis(self, slot: Slot, text: str) -> None:
        if self.inputs.tied or text != self.inputs.simplest(slot, text):
            found = self.inputs.shrink(slot, text, lambda new: self.same_bug(self._replaced(slot, new)) is not None)
            self.accept(self._replaced(slot, found))

    def _used(self) -> List[Tuple[Slot, str]]:
        return list(dict.fromkeys(each for step in self.best.steps for each in self._slots(step)))

    def _replaced(self, drawn_for: Slot, new: Dict[str, str]) -> Steps:
        def pair(slot: Slot, text: str) -> Tuple[str, str]:
            return slot[1], new[text] if text in new and self.inputs.allows(slot, new[text], drawn_for) else text

        return tuple(step._replace(inputs=tuple(pair(*each) for each in self._slots(step))) for step in self.best.steps)

    def _simplest(self, step: Step, only: Optional[str] = None) -> Step:
        inputs = [
            (slot[1], self.inputs.simplest(slot, text) if only in (None, slot[1]) else text)
            for slot, text in self._slots(step)
        ]
        return step._replace(inputs=tuple(inputs))

    def _slots(self, step: Step) -> List[Tuple[Slot, str]]:
        return [((step.number, key), text) for key, text in step.inputs]

    def same_bug(self, steps: Steps) -> Optional[Counterexample]:
        return next((each for each in self.oracles.findings(steps, like=self.best) if each.key == self.best.key), None)

    def accept(self, steps: Steps) -> bool:
        found = self.same_bug(steps) if steps != self.best.steps else None
        self.best = found or self.best
        return found is not None


def _shorter(steps: Steps, at_once: int) -> Iterator[Steps]:
    """Without some of the steps before the last, or with an interrupted call made whole."""
    places = range(len(steps) - 1)
    for dropped in (each for count in range(at_once) for each in itertools.combinations(places, count + 1)):
        yield tuple(step for place, step in enumerate(steps) if place not in dropped)
    for place in places:
        if steps[place].interrupt is not None:
            yield (*steps[:place], steps[place]._replace(interrupt=None), *steps[place + 1 :])
