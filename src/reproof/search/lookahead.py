"""Builds the environments that a search is likely to need next, while it runs the present one."""

import contextlib
import threading
from collections.abc import Collection, Sequence
from dataclasses import replace

from reproof.environments.cache import eviction
from reproof.environments.install.installing import resolution_of
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError, Untestable
from reproof.guest.signature import needs_quiet
from reproof.progress import quiet
from reproof.repro.bug import KnownBug
from reproof.repro.environment import EnvironmentSpec
from reproof.search.axis import Conditions
from reproof.search.engine import Search
from reproof.search.prober import Prober

LARGEST = 150 * 2**20  # installed bytes that one guess may add
AT_ONCE = 3  # the next probe's, and one for each answer that it may give


class Lookahead:
    def __init__(self, search: Search, prober: Prober) -> None:
        self._search, self._prober = search, prober
        self._work: dict[EnvironmentSpec, tuple[threading.Thread, threading.Event]] = {}

    def prepare(self, point: str, conditions: Conditions, likely: Sequence[str]) -> None:
        """Start on the `likely` points, call off the other guesses, and wait for any work on `point` itself."""
        if self._search.axis.download_size(point) is None:
            return
        recipe, bug = self._recipe(point, conditions), conditions.bug
        resumed = recipe.spec not in self._work and self._is_settled(recipe, bug)
        likely = [] if resumed or needs_quiet(bug.signatures) else likely
        guesses = {
            each: self._recipe(each, replace(conditions, python=self._search.pythons(each)[0])) for each in likely
        }
        self.close(but=[recipe.spec, *(guess.spec for guess in guesses.values())])
        for each, guess in guesses.items():
            if guess.spec not in self._work and sum(thread.is_alive() for thread, _ in self._work.values()) < AT_ONCE:
                stop = threading.Event()
                silent = replace(guess, context=replace(guess.context, progress=quiet, cancelled=stop))
                arguments = silent, self._search.axis.download_size(each), bug
                self._work[guess.spec] = threading.Thread(target=self._build, args=arguments, daemon=True), stop
                self._work[guess.spec][0].start()
        if recipe.spec in self._work:
            self._work[recipe.spec][0].join()

    def close(self, but: Collection[EnvironmentSpec] = ()) -> None:
        """Call off the guesses, and wait until they have stopped."""
        others = [spec for spec in self._work if spec not in but]
        for spec in others:
            self._work[spec][1].set()
        for spec in others:
            self._work.pop(spec)[0].join()

    def _recipe(self, point: str, conditions: Conditions) -> Recipe:
        with self._search.axis.recipe(point, conditions) as recipe:
            return recipe

    def _is_settled(self, recipe: Recipe, bug: KnownBug) -> bool:
        """Whether the probe will be over at once, so that there is no time to prepare others in."""
        try:
            return self._prober.stored(recipe, bug) is not None
        except Untestable:
            return True

    def _build(self, recipe: Recipe, download: int, bug: KnownBug) -> None:
        # A guess that fails costs nothing: if the search gets there, it meets the same error and reports it.
        with contextlib.suppress(ReproofError, OSError):
            if self._is_worth_it(recipe, download, bug):
                with recipe.opened():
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
        return not set(new) & set(resolution.build) and sum(sizes.get(name, cap + 1) for name in new) <= cap
