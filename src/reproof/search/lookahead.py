"""While a probe runs, builds the environments that are likely to come next."""

import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from reproof.environments.cache import eviction
from reproof.environments.context import Cancellation, Context
from reproof.environments.install.downloads import GB
from reproof.environments.install.remembered import resolution_of
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError
from reproof.guest.kinds.signature import needs_quiet
from reproof.progress import quiet
from reproof.repro.bug import KnownBug
from reproof.repro.environment import EnvironmentSpec
from reproof.search.axis import Conditions
from reproof.search.prober import Prober
from reproof.search.survey import Survey

LARGEST = 400 * 2**20  # installed bytes that one guess may add
_UNPACKED = 3  # about how many times its own size a wheel takes once it is installed


class _BackgroundWork:
    """If it fails, nothing is lost: a probe that needs it meets the same error, and reports it."""

    def __init__(self, work: Callable[[threading.Event], None], context: Context) -> None:
        self.called_off = Cancellation(context.cancelled)
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def join(self) -> None:
        self._thread.join()

    def _run(self, work: Callable[[threading.Event], None]) -> None:
        with contextlib.suppress(ReproofError, OSError):
            work(self.called_off)


class Lookahead:
    def __init__(self, survey: Survey, prober: Prober) -> None:
        self._survey = survey
        self._prober = prober
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._slots = threading.Semaphore(max(1, cores - 1))
        self._guesses: dict[EnvironmentSpec, _BackgroundWork] = {}
        self._point = ""
        self._likely_next: Callable[[], Sequence[str]] = list
        self._conditions: Conditions | None = None  # None where nothing may run beside the probe

    def prepare(self, point: str, conditions: Conditions, likely_next: Callable[[], Sequence[str]]) -> None:
        """Before a probe: wait for any work on its own environment, and call off the rest."""
        may_work = self._survey.axis.download_sizes is not None and not needs_quiet(conditions.bug.signatures)
        is_the_same_point = point == self._point  # as when a learned signature is confirmed
        self._point = point
        self._likely_next = likely_next
        self._conditions = conditions if may_work else None
        if not self._guesses or (is_the_same_point and may_work):
            return
        self._prober.context.progress("waiting for the environment")
        right_guess = self._guesses.get(self._recipe(point, conditions).spec)
        if right_guess:
            self._call_off_all_but(right_guess)
            right_guess.join()
        self.close()

    def start(self) -> None:
        """Once the probe's environment is there. Until then, its own download has the link and the cores to itself."""
        if self._conditions is None or not self._may_download():
            return
        for point in self._likely_next():
            recipe = self._recipe(point, replace(self._conditions, python=self._survey.pythons(point)[0]))
            if recipe.spec not in self._guesses:
                building = partial(self._build, point, recipe, self._conditions.bug)
                self._guesses[recipe.spec] = _BackgroundWork(building, recipe.context)

    def close(self) -> None:
        self._call_off_all_but(None)

    def _call_off_all_but(self, kept: _BackgroundWork | None) -> None:
        others = {spec: guess for spec, guess in self._guesses.items() if guess is not kept}
        for guess in others.values():
            guess.called_off.set()
        for spec, guess in others.items():
            guess.join()
            del self._guesses[spec]

    def _may_download(self) -> bool:
        """A guess is silent. So it leaves half of the user's limit, and is never the download that they are told of."""
        downloads = self._prober.context.downloads
        after_a_guess = sum(downloads.paid.copy().values()) + LARGEST
        limit = self._prober.experiment.spec.allowance.max_download
        if limit is not None and after_a_guess > limit * GB / 2:
            return False
        has_been_accepted = downloads.announced > 0 and not downloads.declined
        return has_been_accepted or after_a_guess < GB

    def _recipe(self, point: str, conditions: Conditions) -> Recipe:
        """An axis with `download_sizes` has recipes that stay valid after their block."""
        with self._survey.axis.recipe(point, conditions) as recipe:
            return recipe

    def _build(self, point: str, recipe: Recipe, bug: KnownBug, called_off: threading.Event) -> None:
        recipe = replace(recipe, context=replace(recipe.context, progress=quiet, cancelled=called_off))
        if not self._is_worth_building(point, recipe, bug):
            return
        with self._slots:
            if not called_off.is_set():
                with recipe.opened():
                    pass  # the cache keeps it for the probe

    def _is_worth_building(self, point: str, recipe: Recipe, bug: KnownBug) -> bool:
        """Whether it is needed and light. A package's size is taken from its other versions, so a new one is heavy."""
        axis = self._survey.axis
        package = axis.package or ""
        builds = {build for builds in eviction.builds(recipe.context.cache).values() for build in builds}
        sizes: dict[str, int] = {}
        for name, _, size in builds:
            sizes[name] = max(size, sizes.get(name, 0))
        if axis.download_sizes and axis.download_sizes[point]:
            sizes[package] = _UNPACKED * axis.download_sizes[point]
        largest = min(LARGEST, eviction.limit() * GB / 10)
        # The release's own size is checked first, since on some indexes resolving downloads it.
        if sizes.get(package, 0) > largest or self._prober.stored(recipe, bug):
            return False

        resolution = resolution_of(recipe.spec, recipe.context)
        installed = {f"{name}=={version}" for name, version, _ in builds}
        new = {name for name, pin in resolution.pins.items() if pin not in installed}
        needs_more_than_wheels = resolution.interpreter.path is None or not new.isdisjoint(resolution.build)
        if needs_more_than_wheels or not new <= sizes.keys():
            return False
        return sum(sizes[name] for name in new) <= largest
