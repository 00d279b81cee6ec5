"""What every step of making an environment needs."""

import threading
from dataclasses import dataclass, field, replace
from typing import Any

from reproof.environments.cache.store import Cache
from reproof.environments.index.sources import Sources, read_sources
from reproof.progress import Progress, quiet
from reproof.repro.environment import EnvironmentSpec


@dataclass(frozen=True)
class Context:
    cache: Cache
    sources: Sources
    progress: Progress = quiet
    cancelled: threading.Event = field(default_factory=threading.Event)  # stops an install from another thread
    resolved: dict[EnvironmentSpec, Any] = field(default_factory=dict)  # in this command, so that none is asked twice

    def with_index(self, location: str | None) -> "Context":
        return replace(self, sources=self.sources.with_index(location)) if location else self

    @classmethod
    def default(cls, progress: Progress = quiet) -> "Context":
        return cls(Cache.default(), read_sources(), progress)
