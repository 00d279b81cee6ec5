"""What every step of making an environment needs."""

import math
import threading
import time
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

from reproof.environments.cache.store import Cache
from reproof.environments.index.sources import Sources, read_sources
from reproof.progress import Progress, quiet
from reproof.repro.environment import EnvironmentSpec


@runtime_checkable
class Announcing(Protocol):
    """Progress that has a user behind it."""

    def announce(self, notice: str, ask: bool) -> bool:
        """Show the notice for good. False where the user is asked whether to go on, and declines."""


@dataclass
class Downloads:
    """What one command has downloaded, and what its user was told."""

    paid: dict[str, int] = field(default_factory=dict)  # the bytes of each pin
    announced: int = 0  # the largest download that went ahead after a notice
    declined: bool = False
    cpu_index_is_down: bool = False  # PyTorch's, which is then not asked again
    lock: threading.Lock = field(default_factory=threading.Lock)


class Cancellation(threading.Event):
    """For a part of a command's work. It counts as set once the caller's event is, and from the deadline on."""

    def __init__(self, callers: threading.Event, deadline: float = math.inf) -> None:
        super().__init__()
        self._callers = callers
        self._deadline = deadline

    def is_set(self) -> bool:
        return super().is_set() or self._callers.is_set() or time.monotonic() >= self._deadline


@dataclass(frozen=True)
class Context:
    """One command's cache, indexes and progress, and what it has learned so far."""

    cache: Cache
    sources: Sources
    progress: Progress = quiet
    cancelled: threading.Event = field(default_factory=threading.Event)  # stops an install from another thread
    resolved: dict[EnvironmentSpec, Any] = field(default_factory=dict)  # each spec's resolution, or its refusal
    resolving: dict[EnvironmentSpec, Any] = field(default_factory=dict)  # each spec's lock, so that uv is asked once
    downloads: Downloads = field(default_factory=Downloads)
    savings: dict[object, Any] = field(default_factory=dict)  # each run of --before's script, or why it failed
    told: set[str] = field(default_factory=set)  # the notices of `tell_once`

    @classmethod
    def default(cls, progress: Progress = quiet) -> "Context":
        return cls(Cache.default(), read_sources(), progress)

    def until(self, deadline: float | None) -> "Context":
        """Its installs and runs end at that moment of `time.monotonic`. This context can go on afterwards."""
        if deadline is None:
            return self
        return replace(self, cancelled=Cancellation(self.cancelled, deadline))

    def with_index(self, location: str | None) -> "Context":
        if not location:
            return self
        return replace(self, sources=self.sources.with_index(location))

    def with_variables(self, variables: dict[str, str]) -> "Context":
        """With more of uv's variables."""
        return replace(self, sources=replace(self.sources, variables=self.sources.variables | variables))

    def past_the_first_index(self) -> "Context":
        return replace(self, sources=self.sources.past_the_first_index())

    def announce(self, notice: str, ask: bool = False) -> bool:
        """Show a notice that stays. False where the user is asked whether to go on, and declines."""
        if isinstance(self.progress, Announcing):
            return self.progress.announce(notice, ask)
        self.progress(notice)
        return True

    def tell_once(self, notice: str) -> None:
        if notice not in self.told:
            self.told.add(notice)
            self.announce(notice)
