"""The built object, and the child processes in which all work on it is done."""

import gc
import os
import time
from typing import Any, List, Optional

from reproof.guest.fuzzing import forking, interrupting
from reproof.guest.fuzzing.campaign import Campaign
from reproof.guest.fuzzing.forking import ChildWork
from reproof.guest.fuzzing.performing import StepOutcome, perform
from reproof.guest.fuzzing.results import CallResult
from reproof.guest.fuzzing.source import InputSource
from reproof.guest.fuzzing.spawning import Spawner, SpawnOrder
from reproof.guest.fuzzing.steps import Steps


class Children:
    """Their clock starts when the object has been built."""

    def __init__(self, campaign: Campaign, source: InputSource, seconds: float, spawner: Optional[Spawner]) -> None:
        self.source = source
        self.build_name = source.name(campaign.build)
        self.calls = 0
        self._spawner = spawner
        before_build = time.thread_time()
        self._subject = campaign.build()
        self.build_seconds = time.thread_time() - before_build
        gc.freeze()  # or each child's first collection copies the whole heap
        self._started = time.monotonic()
        self._cpu_at_start = _cpu_seconds()
        self.deadline = self._started + seconds

    @property
    def are_forks(self) -> bool:
        return self._spawner is None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def cpu_seconds(self) -> float:
        return _cpu_seconds() - self._cpu_at_start

    def run(self, work: Any, *arguments: Any) -> ChildWork:
        """Runs `work(names, *arguments)` in a child. The object is `names["obj"]`."""
        if self._spawner:
            order = SpawnOrder(work, arguments, list(self.source.imports.values()))
            return self._spawner.in_child(order, self.deadline)
        names = dict(self.source.names, obj=self._subject)
        return forking.in_child(lambda: work(names, *arguments), self.deadline)

    def perform(self, steps: Steps, reseed: bool, watch: bool) -> List[StepOutcome]:
        outcomes, died = self.run(perform, steps, reseed, watch)
        self.calls += len(outcomes)
        interrupting.prepare(path for outcome in outcomes for path in outcome.traced_files)
        if died and len(outcomes) < len(steps):
            outcomes.append(StepOutcome(CallResult(died=died)))
        return outcomes


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
