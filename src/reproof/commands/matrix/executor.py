"""Judges one cell of a matrix on this machine, beside others. A Dask worker does just the same."""

import contextlib
import ctypes
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from reproof.commands.matrix import memory_slots
from reproof.commands.matrix.download_budget import DownloadBudget
from reproof.commands.matrix.redaction import public_probe
from reproof.environments.cache import eviction
from reproof.environments.context import Context
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError
from reproof.execution.running import check_machine
from reproof.guest.signature import needs_quiet
from reproof.repro.bug import KnownBug
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import name_of, version_of
from reproof.search.probe import Probe
from reproof.search.prober import Prober


@dataclass(frozen=True)
class Job:
    """One repro in one environment."""

    experiment: Experiment  # with the release's spec
    package: str
    version: str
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


class LocalExecutor:
    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings, self._context = settings, context.with_index(settings.index)
        self._budget = DownloadBudget(settings.max_download, self._context)
        self._threads: set[int] = set()
        self._lock = threading.Lock()

    def judge(self, job: Job) -> Probe:
        return self.judge_with_files(job)[0]

    def judge_with_files(self, job: Job) -> tuple[Probe, set[Path]]:
        with self._interruptible():
            probe, files = self._probe(job)
        return public_probe(probe, job.experiment.repro.root, job.experiment.overrides.pass_env), files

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

    def _probe(self, job: Job) -> tuple[Probe, set[Path]]:
        experiment, bug = job.experiment, job.experiment.bug
        prober = Prober(experiment, self._context, self._settings.fresh, self._settings.crowded)
        recipe = Recipe(experiment.spec, self._context, job.refresh)
        with memory_slots.beside_others(self._context, experiment.memory):
            check_machine(experiment, self._context)
            self._budget.check(experiment.spec, f"{job.package}=={job.version}", job.size)
            if stored := prober.stored(recipe, bug):
                return replace(stored, version=job.version), set()
            for pin in _references(bug):
                self._budget.check(experiment.spec, pin)
            with self._budget.spending(recipe):
                if not needs_quiet(bug.signatures):
                    probe, files = prober.probe_with_files(job.version, recipe, bug)
                    if not (probe.strained and prober.crowded):
                        return probe, files
                else:
                    with recipe.opened():  # only the run itself needs the machine to itself
                        pass
        # Other work would look like a hang or a slowdown, and may take the memory that the run needs.
        with memory_slots.alone(self._context):
            return replace(prober, crowded=False).probe_with_files(job.version, recipe, bug)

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


def _references(bug: KnownBug) -> list[str]:
    """The releases that a cell is compared with, which are installed during its run."""
    named = (each.table[each.kind.keys[0].name] for each in bug.signatures if each.kind.needs_reference)
    return [f"{name_of(each)}=={version}" for each in named if each[0] != "@" and (version := version_of(each))]
