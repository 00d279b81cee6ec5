"""A package's releases, and which Python suits each."""

from dataclasses import dataclass, field
from datetime import date, timedelta

_SETTLING = timedelta(days=120)  # after a new Python, until most packages have wheels for it


@dataclass(frozen=True)
class Release:
    version: str  # as the index spells it
    pythons: dict[str, str | None]  # each X.Y that can install it here, and when its file for that was uploaded
    tied: bool = False  # each wheel is built for one Python, so those Pythons are known to be supported
    yanked: bool = False
    size: int = 0  # of its largest download, where the index says
    light: list[str] = field(default_factory=list)  # the Pythons that have a +cpu build


def python_born(minor: int) -> date:
    return {6: date(2016, 12, 23), 7: date(2018, 6, 27)}.get(minor) or date(2011 + minor, 10, 15)


def newest_python(today: date) -> int:
    return today.year - 2011 - (today < python_born(today.year - 2011))


def pythons_for(release: Release, anchor: str) -> list[str]:
    """The release's Pythons, best first: those of its own time, then those with a CPU build, nearest to `anchor`."""

    def rank(python: str) -> tuple[int, bool, float]:
        minor, uploaded = int(python.split(".")[1]), release.pythons[python]
        if uploaded and not release.tied and python_born(minor) + _SETTLING > date.fromisoformat(uploaded[:10]):
            return 1, False, minor
        return 0, python not in release.light, abs(minor - int(anchor.split(".")[1]) + 0.1)

    return sorted(release.pythons, key=rank)
