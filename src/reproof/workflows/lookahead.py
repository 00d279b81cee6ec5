"""Builds the environments that a search is likely to need next, while it runs the present one."""

import contextlib
import threading
from dataclasses import replace

from reproof.environments import room
from reproof.environments.installing import resolution_of
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError
from reproof.model.progress import quiet
from reproof.workflows.probing import Prober

LARGEST = 150 * 2**20  # installed bytes that one guess may add


class Lookahead:
    def __init__(self) -> None:
        self._threads: dict[object, threading.Thread] = {}

    def prepare(self, recipe: Recipe, download: int, prober: Prober) -> None:
        busy = sum(thread.is_alive() for thread in self._threads.values())
        if recipe.spec not in self._threads and busy < 2 and download < LARGEST / 3:
            silent = replace(recipe, workshop=replace(recipe.workshop, progress=quiet))
            self._threads[recipe.spec] = threading.Thread(target=_prepare, args=(silent, prober), daemon=True)
            self._threads[recipe.spec].start()

    def await_work_on(self, recipe: Recipe) -> None:
        if thread := self._threads.get(recipe.spec):
            thread.join()


def _prepare(recipe: Recipe, prober: Prober) -> None:
    # A guess that fails costs nothing: if the search gets there, it meets the same error and reports it.
    with contextlib.suppress(ReproofError, OSError):
        if _is_worth_it(recipe, prober):
            with recipe.opened():
                pass


def _is_worth_it(recipe: Recipe, prober: Prober) -> bool:
    """Needed, and light. Judged by the sizes of other versions of the same packages: a new one may be huge."""
    known = set[room.Build]().union(*room.builds(recipe.workshop.cache).values())
    present = {f"{name}=={version}" for name, version, _ in known}
    sizes = {name: size for name, _, size in sorted(known, key=lambda build: build[2])}
    cap = min(LARGEST, room.limit() * 2**30 / 10)
    if sizes.get(recipe.spec.subject or "", 0) > cap:  # on some indexes, resolving alone downloads it
        return False
    if prober.remembers(recipe):
        return False
    resolution = resolution_of(recipe.spec, recipe.workshop)
    new = [name for name, pin in resolution.pins.items() if pin not in present]
    return not set(new) & set(resolution.build) and sum(sizes.get(name, cap + 1) for name in new) <= cap
