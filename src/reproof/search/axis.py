"""What a search is handed: points in order, and the way to the environment at each.

A new axis gives its `points` and its `recipe`. The small classes before it are abilities that it may also have.
"""

import abc
import contextlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType

from reproof.environments.recipes import Recipe
from reproof.errors import Untestable
from reproof.repro.bug import KnownBug
from reproof.repro.environment import EnvironmentSpec
from reproof.search.probe import Probe

ANY_PYTHON = ""  # whichever the environment resolves to
_PYTHONS_FOR_A_REFERENCE = 3


@dataclass(frozen=True)
class Conditions:
    """How a point is run."""

    python: str
    deps: str  # "dated", "latest" or "pinned"
    bug: KnownBug


ProbeFunction = Callable[[str, Conditions], Probe]  # raises `Untestable` where the environment cannot be made
# Adds points inside an edge that has been found, and tells whether it did. It gets the probes and a way to run more.
Refinement = Callable[[Mapping[str, Probe], Callable[[str], Probe]], bool]


@dataclass(kw_only=True)
class PythonChoice:
    """Which Pythons may run a point. By default, the point's environment settles that."""

    preferred: str = ANY_PYTHON  # the search stays close to this one
    is_declared: bool = False  # the repro says that the bug shows on the preferred one
    is_under_test: bool = False  # Python is among the things that the search varies, so it may differ across an edge

    def candidates(self, point: str, near: str) -> list[str]:
        """The best comes first. An empty list rules the point out."""
        return [ANY_PYTHON]

    def why_none(self, point: str) -> str:
        return "no Python runs it"

    def lightest_first(self, point: str, pythons: Sequence[str], conditions: Conditions) -> Sequence[str]:
        """This is asked just before a run, so it may take the time to resolve."""
        return pythons


@dataclass(kw_only=True)
class Hints:
    """Where a bisection should look first. Hints change the order of its probes, and never what counts as an edge."""

    needs_loaded_files: bool = False  # `note` wants to know which files of the packages a probe loaded

    def likely(self) -> Collection[str]:
        """The points that are likelier than others to behave otherwise than the point before."""
        return ()

    def shortlist(self) -> Collection[str] | None:
        """The points to search among first, where the others can hardly matter."""
        return None

    def at_hand(self) -> Collection[str]:
        """The points that need no download."""
        return ()

    def note(self, probe: Probe) -> None:
        """A bisection calls this after each probe."""


class Axis(abc.ABC):
    points: list[str]  # oldest first
    unit = "release"  # what a point is called
    package: str | None = None
    labels: Mapping[str, str] = MappingProxyType({})  # shown beside a point
    deps: tuple[str, ...] = ("pinned",)  # the kinds of dependencies to try, until the bug shows
    usual: str | None = None  # the point that `run` would use, where that is not said to be bad

    python_choice: PythonChoice = PythonChoice()
    hints: Hints = Hints()
    refinement: Refinement | None = None
    download_sizes: Mapping[str, int] | None = None  # with these, the next points' environments are built ahead

    @abc.abstractmethod
    def recipe(self, point: str, conditions: Conditions) -> contextlib.AbstractContextManager[Recipe]:
        """Raises `Untestable` where there is none."""

    def name(self, point: str) -> str:
        """The point as a message names it."""
        return f"{self.package or self.unit} {point}"

    def notes(self, deps: str, probes: Mapping[str, Probe]) -> list[str]:
        return []

    def reference(self, point: str) -> str:
        """The point as a signature names it, in `differs-from` or `slower-than`."""
        return f"{self.package}=={point}"

    def point_of(self, reference: str) -> str | None:
        """None where the axis cannot run that reference beside another point."""
        return next((point for point in self.points if self.reference(point) == reference), None)

    def references(self, names: Iterable[str], conditions: Conditions) -> tuple[tuple[str, EnvironmentSpec], ...]:
        """For `KnownBug`: a point that others are compared with runs as it would in the search, on their Python."""
        specs = []
        for name in names:
            point = self.point_of(name)
            if point is None:
                continue
            for python in self.python_choice.candidates(point, conditions.python)[:_PYTHONS_FOR_A_REFERENCE]:
                with contextlib.suppress(Untestable), self.recipe(point, replace(conditions, python=python)) as recipe:
                    specs.append((name, recipe.spec))
        return tuple(specs)


def with_references(axis: Axis, conditions: Conditions) -> Conditions:
    """Adds the environment of each point that the bug's signatures compare with."""
    names = [name for signature in conditions.bug.signatures for name in signature.references]
    return replace(conditions, bug=replace(conditions.bug, references=axis.references(names, conditions)))
