"""What a search is handed: points in order, and the way to the environment at each."""

import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace

from reproof.environments.recipes import Recipe
from reproof.errors import Untestable
from reproof.repro.bug import KnownBug
from reproof.repro.environment import EnvironmentSpec
from reproof.search.probe import Probe

ANY_PYTHON = ""  # whichever the environment resolves to


@dataclass(frozen=True)
class Conditions:
    """How a point is run."""

    python: str
    deps: str  # "dated", "latest" or "pinned"
    bug: KnownBug


ProbeFunction = Callable[[str, Conditions], Probe]  # raises `Untestable` where the environment cannot be made


class Axis(abc.ABC):
    unit: str  # "release", "commit"
    points: list[str]  # oldest first
    labels: dict[str, str]  # shown beside a point
    package: str | None = None
    deps: tuple[str, ...] = ("pinned",)  # the kinds of dependencies to try, until the bug shows
    python: str = ANY_PYTHON  # to stay close to
    python_is_declared = False  # the bug is said to show on that Python
    compares_pythons = True  # a pass on another Python than the bad side's is checked
    usual: str | None = None  # the point that `run` would use, where that is not said to be bad
    needs_loads = False  # its probes say which files of the packages they loaded

    @abc.abstractmethod
    def recipe(self, point: str, conditions: Conditions) -> AbstractContextManager[Recipe]:
        """Raises `Untestable` where there is none."""

    def pythons(self, point: str, near: str) -> list[str]:
        """Those that may run the point, best first."""
        return [ANY_PYTHON]

    def lightest_first(self, point: str, pythons: Sequence[str], conditions: Conditions) -> Sequence[str]:
        """Just before a run, so it may resolve."""
        return pythons

    def why_no_python(self, point: str) -> str:
        return "no Python runs it"

    def name(self, point: str) -> str:
        return f"{self.package} {point}"

    def reference(self, point: str) -> str:
        """The point as a signature names it."""
        return f"{self.package}=={point}"

    def point_of(self, reference: str) -> str | None:
        """None where the axis cannot run it beside another point."""
        return next((point for point in self.points if self.reference(point) == reference), None)

    def references(self, names: Iterable[str], conditions: Conditions) -> tuple[tuple[str, EnvironmentSpec], ...]:
        """For `KnownBug`: a point that others are compared with runs as it would in the search, on their Python."""
        found = []
        for name in names:
            for python in self.pythons(point, conditions.python)[:3] if (point := self.point_of(name)) else ():
                with suppress(Untestable), self.recipe(point or "", replace(conditions, python=python)) as recipe:
                    found.append((name, recipe.spec))
        return tuple(found)

    def with_references(self, conditions: Conditions) -> Conditions:
        names = [name for signature in conditions.bug.signatures for name in signature.references]
        return replace(conditions, bug=replace(conditions.bug, references=self.references(names, conditions)))

    def download_size(self, point: str) -> int | None:
        """In bytes, or 0 where it is not known. None where its recipe cannot be prepared beside another's."""
        return None

    def likely(self, probes: Mapping[str, Probe]) -> set[str]:
        """The points that are likelier than others to behave otherwise than the point before."""
        return set()

    def shortlist(self, probes: Mapping[str, Probe]) -> set[str] | None:
        """The points to search among first, where the others can hardly matter."""
        return None

    def at_hand(self) -> set[str]:
        """The points that need no download."""
        return set()

    def note_probe(self, probe: Probe) -> None:  # noqa: B027
        """Called after each probe of a bisection."""

    def refine(self, probes: Mapping[str, Probe], judge: Callable[[str], Probe]) -> bool:
        """Add points inside an edge that has been found, and tell whether there were any."""
        return False

    def notes(self, deps: str, probes: Mapping[str, Probe]) -> list[str]:
        return []
