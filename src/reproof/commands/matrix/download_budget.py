"""Keeps a matrix from downloading gigabytes by surprise."""

import contextlib
import math
import threading
from collections.abc import Iterator

from packaging.version import Version

from reproof.environments.cache import eviction
from reproof.environments.context import Context
from reproof.environments.index.listing import File, files_of
from reproof.environments.install.installing import identify, resolution_of
from reproof.environments.python.platforms import platform_named
from reproof.environments.recipes import Recipe
from reproof.errors import ReproofError
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import url_of

_UNPACKS_TO = 3  # about how many times its size a wheel takes when installed
_SMALL = 100 * 2**20  # installed bytes, below which one version's size stands for another's


class TooLarge(ReproofError):
    """The cell needs more downloads than are left."""


class DownloadBudget:
    def __init__(self, gigabytes: float, context: Context) -> None:
        self._gigabytes, self._context = gigabytes, context
        self._left = gigabytes * 2**30
        self._paid: set[str] = set()  # pins
        self._files: dict[str, list[File]] = {}
        self._lock = threading.Lock()

    def check(self, spec: EnvironmentSpec, pin: str, size: float = math.inf) -> None:
        """For a release, before resolving: on some indexes, that alone downloads it."""
        if size > self._left and pin not in self._paid and pin not in self._installed():
            self._refuse(self._size_on_index(pin, spec))

    @contextlib.contextmanager
    def spending(self, recipe: Recipe) -> Iterator[None]:
        """Pay for the packages that no cached environment has, or raise `TooLarge`."""
        name = identify(recipe.spec, self._context, recipe.refresh)
        if self._context.cache.entry("environments", name).manifest():
            yield
            return
        resolution, installed = resolution_of(recipe.spec, self._context), self._installed()
        new = [pin for pin in resolution.pins.values() if pin not in installed and not url_of(pin)]
        similar = {pin.partition("==")[0]: size for pin, size in sorted(installed.items(), key=lambda each: each[1])}
        sizes = {}
        for pin in new:
            known = similar.get(pin.partition("==")[0], _SMALL)
            sizes[pin] = known / _UNPACKS_TO if known < _SMALL else self._size_on_index(pin, recipe.spec)
        with self._lock:
            sizes = {pin: size for pin, size in sizes.items() if pin not in self._paid}
            if sizes:  # a size that the index does not give counts as one byte, until it is known
                self._refuse(max(1, sum(sizes.values())))
            self._left -= sum(sizes.values())
            self._paid |= sizes.keys()
        yield
        if unknown := [pin for pin, size in sizes.items() if not size]:
            installed = self._installed()
            with self._lock:
                self._left -= sum(installed.get(pin, 0) for pin in unknown) / _UNPACKS_TO

    def _refuse(self, size: float) -> None:
        if size > self._left:
            raise TooLarge(
                f"it needs about {max(1, size / 2**20):,.0f} MB of downloads, which is more than is left of"
                f" --max-download {self._gigabytes:g} (gigabytes)"
            )

    def _installed(self) -> dict[str, int]:
        builds = set[eviction.Build]().union(*eviction.builds(self._context.cache).values())
        return {f"{name}=={version}": size for name, version, size in builds}

    def _size_on_index(self, pin: str, spec: EnvironmentSpec) -> int:
        """Of the largest file that could serve, or 0 where the index does not say."""
        name, _, version = pin.partition("==")
        if name not in self._files:
            self._files[name] = files_of(name, self._context.sources)
        wanted, platforms = Version(version), platform_named(spec.platform).wheel_tags() | {"any"}
        files = [file for file in self._files[name] if file.version == wanted]
        wheels = [file for file in files if any(tag.platform in platforms for tag in file.tags)]
        own = "cp" + "".join(spec.python.removeprefix("==").split(".")[:2])
        wheels = [file for file in wheels if any(tag.interpreter == own for tag in file.tags)] or wheels
        return max((file.size for file in wheels or files), default=0)
