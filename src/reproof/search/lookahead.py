"""Uses the spare cores while a probe runs: for its bytecode, and for the environments that are likely to come next."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from reproof import guest
from reproof.environments.cache import eviction
from reproof.environments.cache.copies import Installed
from reproof.environments.install.downloads import GB
from reproof.environments.install.installing import resolution_of
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError
from reproof.guest.kinds.signature import needs_quiet
from reproof.processes.tree import ProcessTree
from reproof.progress import quiet
from reproof.repro.bug import KnownBug
from reproof.repro.environment import Environment, EnvironmentSpec
from reproof.search.axis import Conditions
from reproof.search.engine import Search
from reproof.search.prober import Prober

LARGEST = 400 * 2**20  # installed bytes that one guess may add


class _Job:
    """Work in a thread. If it fails, nothing is lost: a probe that needs it meets the same error, and reports it."""

    def __init__(self, work: Callable[["_Job"], None]) -> None:
        self.stop, self.built = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self.thread.start()

    def _run(self, work: Callable[["_Job"], None]) -> None:
        try:
            with contextlib.suppress(ReproofError, OSError):
                work(self)
        finally:
            self.built.set()


class Lookahead:
    def __init__(self, search: Search, prober: Prober) -> None:
        self._search, self._prober = search, prober
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._spare, self._slots = cores - 1, threading.Semaphore(max(1, cores - 1))
        self._guesses: dict[EnvironmentSpec, _Job] = {}
        self._likely: Callable[[], Sequence[str]] = list
        self._conditions: Conditions | None = None  # None where nothing may run beside the probe
        self._point = ""
        self._last_site: Path | None = None  # its bytecode tells what the repro imports

    def prepare(self, point: str, conditions: Conditions, likely: Callable[[], Sequence[str]]) -> None:
        """Before a probe: wait for any work on its own environment. `likely` gives the points that may follow it."""
        is_possible = self._search.axis.download_size(point) is not None and not needs_quiet(conditions.bug.signatures)
        self._likely, self._conditions = likely, conditions if is_possible else None
        is_again, self._point = point == self._point, point  # as when a learned signature is confirmed
        if self._guesses and not (is_again and is_possible):
            self._prober.context.progress("waiting for the environment")
            if own := self._guesses.get(self._recipe(point, conditions).spec):
                self.close(but=own)
                own.built.wait()
            self.close()

    @contextlib.contextmanager
    def beside(self, environment: Environment) -> Iterator[None]:
        """While the probe runs. Until then, its own download has the link and the cores to itself."""
        if (conditions := self._conditions) is None:
            yield
            return
        donor, self._last_site = self._last_site, Installed(environment).site
        compiling = _Job(lambda job: self._compile(donor, environment, job.stop))
        for point in self._likely() if self._may_download() else ():
            recipe = self._recipe(point, replace(conditions, python=self._search.pythons(point)[0]))
            if recipe.spec not in self._guesses:
                self._guesses[recipe.spec] = _Job(partial(self._build, point, recipe, conditions.bug))
        try:
            yield
        finally:
            compiling.stop.set()
            compiling.thread.join()

    def close(self, but: _Job | None = None) -> None:
        """Call off the guesses, and wait until they have stopped."""
        others = {spec: job for spec, job in self._guesses.items() if job is not but}
        for job in others.values():
            job.stop.set()
        for spec, job in others.items():
            job.thread.join()
            del self._guesses[spec]

    def _may_download(self) -> bool:
        """A guess is silent, so it must not spend the user's limit, nor be the download that they are to be told of."""
        so_far = self._prober.context.downloads
        is_far = sum(so_far.paid.copy().values()) + LARGEST < GB or (so_far.announced and not so_far.declined)
        return bool(is_far) and self._prober.experiment.spec.max_download is None

    def _recipe(self, point: str, conditions: Conditions) -> Recipe:
        with self._search.axis.recipe(point, conditions) as recipe:
            return recipe

    def _build(self, point: str, recipe: Recipe, bug: KnownBug, job: _Job) -> None:
        recipe = replace(recipe, context=replace(recipe.context, progress=quiet, cancelled=job.stop))
        if self._is_worth_it(recipe, self._search.axis.download_size(point) or 0, bug):
            with contextlib.ExitStack() as stack:
                with self._slots:
                    if job.stop.is_set():
                        return
                    environment = stack.enter_context(recipe.opened())
                job.built.set()
                with self._slots:
                    self._compile(self._last_site, environment, job.stop)

    def _compile(self, donor: Path | None, environment: Environment, stop: threading.Event) -> None:
        site = Installed(environment).site
        if donor and donor != site and self._spare and not environment.platform and not stop.is_set():
            script = Path(guest.__file__).with_name("precompile.py")
            command = [environment.executable, "-I", "-S", script, donor, site]
            with ProcessTree([str(word) for word in command], site, {}, lambda _: None) as tree:
                while not tree.wait(0.01) and not stop.is_set():
                    pass

    def _is_worth_it(self, recipe: Recipe, download: int, bug: KnownBug) -> bool:
        """Needed, and light. Judged by the sizes of other versions of the same packages: a new one may be huge."""
        known = set[eviction.Build]().union(*eviction.builds(recipe.context.cache).values())
        present, subject = {f"{name}=={version}" for name, version, _ in known}, self._search.axis.package or ""
        sizes = {name: size for name, _, size in sorted(known, key=lambda build: build[2])}
        if download:
            sizes[subject] = 3 * download  # about what a wheel unpacks to
        cap = min(LARGEST, eviction.limit() * 2**30 / 10)
        if sizes.get(subject, 0) > cap or self._prober.stored(recipe, bug):  # on some indexes, resolving downloads it
            return False
        resolution = resolution_of(recipe.spec, recipe.context)
        new = [name for name, pin in resolution.pins.items() if pin not in present]
        is_plain = resolution.interpreter.path is not None and not set(new) & set(resolution.build)
        return is_plain and sum(sizes.get(name, cap + 1) for name in new) <= cap
