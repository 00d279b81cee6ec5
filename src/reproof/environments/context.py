"""What every step of making an environment needs."""

import threading
from dataclasses import dataclass, field
from typing import Any

from reproof.environments.cache.store import Cache
from reproof.environments.index.sources import Sources, read_sources
from reproof.repro.environment import EnvironmentSpec
from reproof.progress import Progress, quiet


@dataclass(frozen=True)
class Context:
    cache: Cache
    sources: Sources
    progress: Progress = quiet
    cancelled: threading.Event = field(default_factory=threading.Event)  # stops an install from another thread
    resolved: dict[EnvironmentSpec, Any] = field(default_factory=dict)  # in this command, so that none is asked twice

    @classmethod
    def default(cls, progress: Progress = quiet) -> "Context":
        return cls(Cache.default(), read_sources(), progress)
