"""Judges one cell of a matrix on this machine, beside others. A Dask worker does just the same."""

import contextlib
import ctypes
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from reproof.commands.matrix import memory_slots
from reproof.commands.publishing import public_probe
from reproof.environments.cache import eviction
from reproof.environments.context import Context
from reproof.environments.install import downloads
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError
from reproof.execution.running import check_machine
from reproof.guest.kinds.signature import needs_quiet
from reproof.repro.experiment import Experiment
from reproof.repro.redaction.secrets import Secrets
from reproof.search.probe import Probe
from reproof.search.prober import Prober


@dataclass(frozen=True)
class CellJob:
    """One repro in one environment."""

    experiment: Experiment  # with the release's spec
    package: str
    version: str
    refresh: bool
    size: int  # of the release's own download


@dataclass(frozen=True)
class CellSettings:
    """What holds for all of a matrix's jobs, wherever they run."""

    index: str | None
    fresh: bool
    max_download: float
    crowded: bool  # several jobs run at a time


class CellExecutor(Protocol):
    """Where jobs run."""

    def judge(self, job: CellJob) -> Probe:
        """Raises `Untestable` where the environment cannot be made."""

    def call_off(self) -> None: ...

    def close(self) -> None: ...


class LocalExecutor:
    def __init__(self, settings: CellSettings, context: Context) -> None:
        self._settings = settings
        self._context = context.with_index(settings.index)
        self._threads: set[int] = set()
        self._lock = threading.Lock()

    def judge(self, job: CellJob) -> Probe:
        return self.judge_with_files(job)[0]

    def judge_with_files(self, job: CellJob) -> tuple[Probe, set[Path]]:
        """Also gives the user's files that the run used or looked for."""
        with self._interruptible():
            probe, files = self._probe(job)
        return public_probe(probe, job.experiment.repro.root, Secrets.of(job.experiment)), files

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

    def _probe(self, job: CellJob) -> tuple[Probe, set[Path]]:
        allowance = replace(job.experiment.spec.allowance, max_download=self._settings.max_download)
        spec = replace(job.experiment.spec, allowance=allowance)
        experiment = replace(job.experiment, spec=spec)
        bug = experiment.bug
        prober = Prober(experiment, self._context, self._settings.fresh, self._settings.crowded)
        recipe = Recipe(spec, self._context, job.refresh)
        with memory_slots.beside_others(self._context, experiment.memory):
            check_machine(experiment, self._context)
            self._check_size(job)
            if stored := prober.stored(recipe, bug):
                return replace(stored, version=job.version), set()
            if needs_quiet(bug.signatures):
                with recipe.opened():  # the install can share the machine, though the run cannot
                    pass
            else:
                probe, files = prober.probe_with_files(job.version, recipe, bug)
                if not (probe.strained and prober.crowded):
                    return probe, files
        # Other work would look like a hang or a slowdown, and may take the memory that the run needs.
        with memory_slots.alone(self._context):
            return replace(prober, crowded=False).probe_with_files(job.version, recipe, bug)

    def _check_size(self, job: CellJob) -> None:
        """The release's own size is checked before resolving, since on some indexes resolving downloads it."""
        limit = self._settings.max_download
        pin = f"{job.package}=={job.version}"
        if job.size > limit * downloads.GB and pin not in downloads.installed(self._context):
            needed = f"it needs about {max(1, job.size / 2**20):,.0f} MB of downloads"
            raise downloads.TooLarge(f"{needed}, which is more than --max-download {limit:g} (gigabytes)")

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
