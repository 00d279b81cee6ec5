"""Judges one cell of a matrix on this machine, beside others. A Dask worker does just the same."""

import contextlib
import ctypes
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from reproof.environments.cache import eviction
from reproof.environments.recipes import Recipe
from reproof.environments.context import Context
from reproof.errors import ReproofError
from reproof.guest.signature import hang_limit
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.overrides import Overrides
from reproof.search.probe import Probe
from reproof.repro.values import Repro
from reproof.commands.matrix import memory_slots
from reproof.commands.matrix.download_budget import DownloadBudget
from reproof.search.prober import Prober
from reproof.commands.matrix.redaction import public_probe
from reproof.execution.running import check_machine


@dataclass(frozen=True)
class Job:
    """One repro in one environment."""

    repro: Repro
    overrides: Overrides
    version: str
    spec: EnvironmentSpec
    refresh: bool
    size: int  # of the release's own download


@dataclass(frozen=True)
class Settings:
    """What holds for all of a matrix's jobs, wherever they run."""

    index: str | None
    fresh: bool
    max_download: float
    crowded: bool  # several jobs run at a time


class Executor(Protocol):
    """Where jobs run."""

    def judge(self, job: Job) -> Probe:
        """Raises `Untestable` where the environment cannot be made."""

    def call_off(self) -> None: ...

    def close(self) -> None: ...


class Machine:
    def __init__(self, terms: Settings, context: Context) -> None:
        self._settings = terms
        self._context = (
            replace(context, sources=context.sources.with_index(terms.index)) if terms.index else context
        )
        self._budget = DownloadBudget(terms.max_download, self._context)
        self._probers: dict[tuple[Path, Overrides], Prober] = {}
        self._threads: set[int] = set()
        self._lock = threading.Lock()

    def judge(self, job: Job) -> Probe:
        with self._interruptible():
            probe = public_probe(self._probe(job), job.repro.root, job.overrides.pass_env)
        return probe

    def missed(self, job: Job) -> list[str]:
        return self._prober(job).missed(Recipe(job.spec, self._context, job.refresh))

    def call_off(self) -> None:
        """Python gives Ctrl-C to the main thread alone. Each job gets its own, and cleans up as a single run does."""
        with self._lock:
            self._context.cancelled.set()
            for thread in self._threads:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt))
            self._threads.clear()

    def close(self) -> None:
        if not self._context.cancelled.is_set():
            eviction.make_room(self._context)

    def _probe(self, job: Job) -> Probe:
        prober, recipe = self._prober(job), Recipe(job.spec, self._context, job.refresh)
        with memory_slots.beside_others(self._context, job.overrides.memory or job.repro.memory):
            check_machine(job.repro, job.overrides, self._context)
            self._budget.check(job.spec, job.version, job.size)
            if prober.remembers(recipe):
                return prober.probe(job.version, recipe)
            with self._budget.spending(recipe):
                if hang_limit(job.overrides.signatures_of(job.repro)) is None:
                    probe = prober.probe(job.version, recipe)
                    if not (probe.strained and prober.crowded):
                        return probe
                else:
                    with recipe.opened():  # only the run itself needs the machine to itself
                        pass
        # Other work slows a run down, which is how a hang is told, and may take the memory that it needs.
        with memory_slots.alone(self._context):
            return replace(prober, crowded=False).probe(job.version, recipe)

    def _prober(self, job: Job) -> Prober:
        made = Prober(job.repro, job.overrides, self._context, self._settings.fresh, self._settings.crowded)
        return self._probers.setdefault((job.repro.path, job.overrides), made)

    @contextlib.contextmanager
    def _interruptible(self) -> Iterator[None]:
        with self._lock:
            if self._context.cancelled.is_set():
                raise ReproofError("the cell was called off")
            self._threads.add(threading.get_ident())
        try:
            yield
        finally:
            with self._lock:
                self._threads.discard(threading.get_ident())
