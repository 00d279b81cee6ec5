"""A package's releases, and which Python suits each."""

from dataclasses import dataclass, field
from datetime import date, timedelta

_SETTLING = timedelta(days=120)  # after a new Python, until most packages have wheels for it
_BEFORE_YEARLY_RELEASES = {6: date(2016, 12, 23), 7: date(2018, 6, 27)}
_YEAR_OF_MINOR_ZERO = 2011  # since 3.8, Python 3.N comes out in October of this year plus N


@dataclass(frozen=True)
class Release:
    version: str  # as the index spells it
    pythons: dict[str, str | None]  # each X.Y that can install it here, and when its file for that was uploaded
    tied: bool = False  # each wheel is built for one Python, so those Pythons are known to be supported
    yanked: bool = False
    size: int = 0  # of its largest download, where the index says
    light: list[str] = field(default_factory=list)  # the Pythons that have a +cpu build


def python_born(minor: int) -> date:
    return _BEFORE_YEARLY_RELEASES.get(minor) or date(_YEAR_OF_MINOR_ZERO + minor, 10, 15)


def newest_python(today: date) -> int:
    this_years = today.year - _YEAR_OF_MINOR_ZERO
    return this_years if today >= python_born(this_years) else this_years - 1


def minor_number(python: str) -> int:
    """11 for 3.11 or 3.11.2."""
    return int(python.split(".")[1])


def distance(minor: int, anchor: int) -> tuple[int, bool]:
    """For sorting Pythons by how near they are to one. Of two that are equally near, the older comes first."""
    return abs(minor - anchor), minor > anchor


def pythons_for(release: Release, anchor: str) -> list[str]:
    """The release's Pythons, best first: those of its own time, then those with a CPU build, nearest to `anchor`."""

    def rank(python: str) -> tuple[bool, tuple[int, bool]]:
        return python not in release.light, distance(minor_number(python), minor_number(anchor))

    too_new = [python for python in release.pythons if _is_too_new(python, release)]
    of_its_time = [python for python in release.pythons if python not in too_new]
    return sorted(of_its_time, key=rank) + sorted(too_new, key=minor_number)


def _is_too_new(python: str, release: Release) -> bool:
    """A pure wheel installs on Pythons that its makers had never seen."""
    uploaded = release.pythons[python]
    if not uploaded or release.tied:
        return False
    return python_born(minor_number(python)) + _SETTLING > date.fromisoformat(uploaded[:10])
