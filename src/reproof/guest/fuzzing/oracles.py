"""Runs a sequence, and holds each of its calls against the properties."""

import sys
from typing import Any, Dict, Iterator, List, Optional, Sequence, Set, Tuple

from .campaign import Campaign
from .forking import Result, in_child
from .performing import Seen, perform, state_after
from .source import Source
from .spawning import Spawner
from .state import changed_names
from .steps import Counterexample, Step, needed_by

Steps = Tuple[Step, ...]


class Unstable(Exception):
    """Two runs of the reference gave different results, so comparing with it proves nothing."""


class Oracles:
    def __init__(
        self, campaign: Campaign, subject: Any, source: Source, deadline: float, spawner: Optional[Spawner]
    ) -> None:
        self.spawner = spawner
        self.campaign, self.subject, self.source, self.deadline = campaign, subject, source, deadline
        self._seen: Dict[Steps, Seen] = {}  # by the steps up to and including it
        self._stable: Set[Steps] = set()

    def findings(self, steps: Steps) -> Iterator[Counterexample]:
        """What is wrong with the sequence, in the order in which it shows."""
        for count, seen in enumerate(self.run(steps), start=1):
            done, last = steps[:count], steps[count - 1]
            if seen.changed:
                yield Counterexample("aliasing", done, seen.changed, "value")
            if seen.result is None:
                continue
            reference = needed_by(done)
            expected = self.run(reference)[-1]
            problem = self._differs(seen.result, reference)
            if problem:
                plain = tuple(step for step in done if not step.wraps)
                alone = self.run(plain)[-1].result
                if alone is None or not self._differs(alone, reference):
                    yield Counterexample("wrapper", done, problem, seen.result.kind)
                else:
                    yield Counterexample("history", plain, self._differs(alone, reference) or "", alone.kind)
            if last.must_return and expected.result and expected.result.kind != "value":
                yield Counterexample("returns", reference, f"the call {expected.result}", expected.result.kind)
            for index, share in enumerate(expected.items):
                single = last._replace(inputs=_with_item(last, index), batch=None)
                problem = self._differs(share, (*reference[:-1], single))
                if problem:
                    yield Counterexample("batch", reference, f"item {index} of the batch: {problem}", "value", index)

    def run(self, steps: Steps) -> List[Seen]:
        """Shorter than `steps` where one of them took the process down."""
        prefixes = [steps[: count + 1] for count in range(len(steps))]
        ended = any(self._seen[each].died for each in prefixes if each in self._seen)
        if steps not in self._seen and not ended:
            seen = self._in_child(steps)
            self._seen.update((steps[: count + 1], each) for count, each in enumerate(seen))
        return [self._seen[prefix] for prefix in prefixes if prefix in self._seen]

    def length(self, step: Step) -> int:
        """At how many points the call can be interrupted on a fresh object."""
        return self.run((step._replace(interrupt=sys.maxsize),))[-1].points

    def stale_names(self, steps: Steps) -> List[str]:
        """What differs from the reference's state just before the last call."""
        before = [steps[:-1], tuple(step for step in steps[:-1] if step.changes or step.wraps)]
        if before[0] == before[1]:
            return []
        states = [self._apart(state_after, (each,), self.deadline + 5)[0] for each in before]
        return changed_names(states[0][0], states[1][0]) if all(states) else []

    def _differs(self, result: Result, reference: Steps) -> Optional[str]:
        tolerances = self.campaign.rtol, self.campaign.atol
        expected = self.run(reference)[-1].result or Result()
        problem = result.against(expected, *tolerances)
        if problem and reference not in self._stable:
            for _ in range(2):
                doubt = (self._in_child(reference, reseed=True)[-1].result or Result()).against(expected, *tolerances)
                if doubt:
                    raise Unstable(f"{reference[-1]} disagrees with itself on fresh objects: {doubt}")
            self._stable.add(reference)
        return problem

    def _in_child(self, steps: Steps, reseed: bool = False) -> List[Seen]:
        seen, died = self._apart(perform, (steps, reseed), self.deadline)
        return seen + [Seen(Result(died=died))] * bool(died and len(seen) < len(steps))

    def _apart(self, work: Any, arguments: Sequence[Any], deadline: float) -> Tuple[List[Any], Optional[str]]:
        if self.spawner:
            return self.spawner.in_child(work, arguments, list(self.source.imports.values()), deadline)
        return in_child(lambda: work(dict(self.source.names, obj=self.subject), *arguments), deadline)


def _with_item(step: Step, index: int) -> Tuple[Tuple[str, str], ...]:
    return tuple((key, f"item({text}, {index})" if key == step.batch else text) for key, text in step.inputs)
