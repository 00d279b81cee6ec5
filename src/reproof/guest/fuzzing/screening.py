"""Tries many sequences in one child, each on a newly built object. That is far quicker than a process for each.

State in a module or a class outlives a sequence here, so a suspect is only a hint: the engine tries it in isolation.
"""

import itertools
import time
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Set

from reproof.guest.fuzzing.oracles import Oracles, Tolerances
from reproof.guest.fuzzing.performing import Seen, perform
from reproof.guest.fuzzing.planning import Order, Planner, Pools, Space
from reproof.guest.fuzzing.steps import Steps


class Screen(NamedTuple):
    build: str
    space: Space
    groups: List[Pools]
    tolerances: Tolerances
    settled: Set[str]  # the keys of the findings that are known
    seed: str
    sequences: int


class Tried(NamedTuple):
    order: Order  # empty unless the sequence is plain
    steps: Steps


def cost(names: Dict[str, Any], build: str, sequences: List[Steps]) -> Iterator[float]:
    """The seconds that a build and a short sequence take once the child is warm. Nothing if there is one object."""
    for _ in range(4):
        started, subjects = time.thread_time(), [names[build]() for _ in sequences]
        if subjects[0] is names["obj"]:
            return
        for subject, steps in zip(subjects, sequences):
            list(perform(dict(names, obj=subject), steps))
        seconds = (time.thread_time() - started) / len(sequences)
        yield seconds
        if seconds > 0.1:
            return


def screen(names: Dict[str, Any], job: Screen) -> Iterator[Optional[Tried]]:
    """Each sequence before it is tried, then None. So if the last is not None, it is the suspect."""

    def run(steps: Steps, _: bool, watch: bool) -> List[Seen]:
        return list(perform(dict(names, obj=names[job.build]()), steps, watch=watch))

    oracles, planner = Oracles(run, job.tolerances), Planner(job.space, job.groups, job.seed)
    for planned in itertools.islice(itertools.chain.from_iterable(planner.batches()), job.sequences):
        steps = oracles.with_retries(planned.steps)
        oracles.watch([steps] * planned.watched)
        yield Tried(planned.order if planned.is_plain else (), steps)
        if any(finding.key not in job.settled for finding in oracles.findings(steps)):
            return
        planner.learn(planned, oracles.run(steps)[-1].state if planned.watched else None)
        oracles.forget()
    yield None
