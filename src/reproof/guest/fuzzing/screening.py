"""Tries many sequences in one child, each on a newly built object. That is far quicker than a process for each.

State in a module or a class outlives a sequence here, so a suspect is only a hint: the engine tries it in isolation.
"""

import itertools
import time
from typing import Iterator, List, NamedTuple, Optional, Set

from reproof.guest.fuzzing.oracles import Oracles
from reproof.guest.fuzzing.performing import Names, StepOutcome, perform
from reproof.guest.fuzzing.planning import Planner
from reproof.guest.fuzzing.results import Tolerances
from reproof.guest.fuzzing.space import Order, Pools, Space
from reproof.guest.fuzzing.steps import Steps

_TIMING_ROUNDS = 4
_HOPELESS = 0.1  # seconds for one sequence, after which no further round is timed


class ScreenOrder(NamedTuple):
    build_name: str
    space: Space
    groups: List[Pools]
    tolerances: Tolerances
    settled: Set[str]  # the keys of the findings that are known
    seed: str
    sequences: int


class Screened(NamedTuple):
    order: Order  # empty unless the sequence is plain
    steps: Steps


def costs(names: Names, build_name: str, sequences: List[Steps]) -> Iterator[float]:
    """The seconds that a build and a short sequence take as the child warms up. Nothing if there is only one object."""
    for _ in range(_TIMING_ROUNDS):
        started = time.thread_time()
        subjects = [names[build_name]() for _ in sequences]
        if subjects[0] is names["obj"]:
            return
        for subject, steps in zip(subjects, sequences):
            list(perform(dict(names, obj=subject), steps))
        seconds = (time.thread_time() - started) / len(sequences)
        yield seconds
        if seconds > _HOPELESS:
            return


def screen(names: Names, order: ScreenOrder) -> Iterator[Optional[Screened]]:
    """Yields each sequence before it is tried, and None at the end. So if the last is not None, it is the suspect."""

    def perform_on_new_object(steps: Steps, reseed: bool, watch: bool) -> List[StepOutcome]:
        return list(perform(dict(names, obj=names[order.build_name]()), steps, watch=watch))

    oracles = Oracles(perform_on_new_object, order.tolerances)
    planner = Planner(order.space, order.groups, order.seed)
    for planned in itertools.islice(itertools.chain.from_iterable(planner.batches()), order.sequences):
        steps = oracles.with_retries(planned.steps)
        oracles.watch([steps] if planned.watched else [])
        yield Screened(planned.plain_order, steps)
        if any(finding.key not in order.settled for finding in oracles.findings(steps)):
            return
        if planned.watched:
            planner.learn(planned, oracles.run(steps)[-1].state)
        oracles.forget_all_but_references()
    yield None
