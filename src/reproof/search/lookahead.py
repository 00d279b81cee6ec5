"""Builds the environments that a search is likely to need next, while it runs the present one."""

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import replace

from reproof.environments.cache import eviction
from reproof.environments.install.installing import resolution_of
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError
from reproof.repro.environment import EnvironmentSpec
from reproof.progress import quiet
from reproof.search.prober import Prober

LARGEST = 150 * 2**20  # installed bytes that one guess may add
AT_ONCE = 3  # the next probe's, and one for each answer that it may give


class Lookahead:
    def __init__(self) -> None:
        self._work: dict[EnvironmentSpec, tuple[threading.Thread, threading.Event]] = {}

    def prepare(self, recipe: Recipe, download: int, prober: Prober) -> None:
        busy = sum(thread.is_alive() for thread, _ in self._work.values())
        if recipe.spec in self._work or busy >= AT_ONCE:
            return
        stop = threading.Event()
        silent = replace(recipe, context=replace(recipe.context, progress=quiet, cancelled=stop))
        self._work[recipe.spec] = threading.Thread(target=_prepare, args=(silent, download, prober), daemon=True), stop
        self._work[recipe.spec][0].start()

    def keep_only(self, recipes: Sequence[Recipe] = ()) -> None:
        """Call off the other guesses, and wait until they have stopped."""
        others = [spec for spec in self._work if all(spec != recipe.spec for recipe in recipes)]
        for spec in others:
            self._work[spec][1].set()
        for spec in others:
            self._work.pop(spec)[0].join()

    def has(self, recipe: Recipe) -> bool:
        return recipe.spec in self._work

    def await_work_on(self, recipe: Recipe) -> None:
        if self.has(recipe):
            self._work[recipe.spec][0].join()


def _prepare(recipe: Recipe, download: int, prober: Prober) -> None:
    # A guess that fails costs nothing: if the search gets there, it meets the same error and reports it.
    with contextlib.suppress(ReproofError, OSError):
        if _is_worth_it(recipe, download, prober):
            with recipe.opened():
                pass


def _is_worth_it(recipe: Recipe, download: int, prober: Prober) -> bool:
    """Needed, and light. Judged by the sizes of other versions of the same packages: a new one may be huge."""
    known = set[eviction.Build]().union(*eviction.builds(recipe.context.cache).values())
    present = {f"{name}=={version}" for name, version, _ in known}
    sizes = {name: size for name, _, size in sorted(known, key=lambda build: build[2])}
    if download:
        sizes[recipe.spec.subject or ""] = 3 * download  # about what a wheel unpacks to
    cap = min(LARGEST, eviction.limit() * 2**30 / 10)
    if sizes.get(recipe.spec.subject or "", 0) > cap:  # on some indexes, resolving alone downloads it
        return False
    if prober.remembers(recipe):
        return False
    resolution = resolution_of(recipe.spec, recipe.context)
    new = [name for name, pin in resolution.pins.items() if pin not in present]
    return not set(new) & set(resolution.build) and sum(sizes.get(name, cap + 1) for name in new) <= cap
