"""What every step of making an environment needs."""

import threading
from dataclasses import dataclass, field
from typing import Any

from reproof.environments.cache import Cache
from reproof.environments.sources import Sources, read_sources
from reproof.model.environment import EnvironmentSpec
from reproof.model.progress import Progress, quiet


@dataclass(frozen=True)
class Workshop:
    cache: Cache
    sources: Sources
    progress: Progress = quiet
    cancelled: threading.Event = field(default_factory=threading.Event)  # stops an install from another thread
    resolved: dict[EnvironmentSpec, Any] = field(default_factory=dict)  # in this command, so that none is asked twice

    @classmethod
    def default(cls, progress: Progress = quiet) -> "Workshop":
        return cls(Cache.default(), read_sources(), progress)
