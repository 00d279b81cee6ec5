"""The built object, and the child processes in which all work on it is done."""

import gc
import os
import time
from typing import Any, List, Optional, Tuple

from reproof.guest.fuzzing import forking, interrupting
from reproof.guest.fuzzing.campaign import Campaign
from reproof.guest.fuzzing.performing import Seen, perform
from reproof.guest.fuzzing.source import Source
from reproof.guest.fuzzing.spawning import Spawner
from reproof.guest.fuzzing.steps import Steps


class Children:
    """Their clock starts when the object has been built."""

    def __init__(self, campaign: Campaign, source: Source, seconds: float, spawner: Optional[Spawner]) -> None:
        self.source, self.spawner, before = source, spawner, time.thread_time()
        self.build, self.subject = source.name(campaign.build), campaign.build()
        self.build_seconds = time.thread_time() - before
        gc.freeze()  # or each child's first collection copies the whole heap
        self._started, self._cpu_before, self.calls = time.monotonic(), _cpu_seconds(), 0
        self.deadline = self._started + seconds

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def cpu_seconds(self) -> float:
        return _cpu_seconds() - self._cpu_before

    def run(self, work: Any, *arguments: Any) -> Tuple[List[Any], Optional[str]]:
        """What `work(names, *arguments)` yields, and how the child died. The object is `names["obj"]`."""
        if self.spawner:
            return self.spawner.in_child(work, arguments, list(self.source.imports.values()), self.deadline)
        return forking.in_child(lambda: work(dict(self.source.names, obj=self.subject), *arguments), self.deadline)

    def perform(self, steps: Steps, reseed: bool, watch: bool) -> List[Seen]:
        seen, died = self.run(perform, steps, reseed, watch)
        self.calls += len(seen)
        interrupting.prepare(path for each in seen for path in each.parsed)
        return seen + [Seen(forking.Result(died=died))] * bool(died and len(seen) < len(steps))


def _cpu_seconds() -> float:
    return time.process_time() + sum(os.times()[2:4])
