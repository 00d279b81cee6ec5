"""Other releases for a trial to run: first those that the report's text has, and then a search of the index."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.version import Version

from reproof.commands.new.checking import release_of
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.reports.setting.pins import Dependency
from reproof.environments.index.release import Release
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import public

ListReleases = Callable[[str], list[Release]]

_MOST_FROM_THE_TEXT = 6  # of the likely ones, and again of the others
_MOST_PACKAGES = 4  # whose releases are listed
_MOST_CONTRASTS = 4
_RECENT_SERIES = 3  # most reports are of these


class OtherRelease(NamedTuple):
    package: str
    release: Release

    def __str__(self) -> str:
        return f"{self.package} {self.release.version}"


def in_the_text(report: BugReport, listed: ListReleases, *, likely: bool) -> list[OtherRelease]:
    """Each version in the text that the index has for a package. The suspected package's come first."""
    others = []
    for dependency in _open_to_change(report):
        versions = [candidate.version for candidate in dependency.candidates if candidate.is_likely == likely]
        if not likely and dependency.name != report.package and report.package:
            continue  # any number in a long list is some package's version by chance
        for version in versions:
            releases = _meant_by(version, listed(dependency.name), is_likely=likely)
            others += [OtherRelease(dependency.name, release) for release in releases]
    return _untried(others, report)[:_MOST_FROM_THE_TEXT]


def to_search(report: BugReport, listed: ListReleases) -> list[OtherRelease]:
    """All of the suspected package's releases, in an order that covers its history evenly wherever it is cut off."""
    dependencies = _suspects_among(_open_to_change(report), report)
    searches = [_search_of(dependency, listed(dependency.name), report.python) for dependency in dependencies]
    return _untried(_in_turn(searches), report)


def for_a_contrast(report: BugReport, installed: Mapping[str, str], listed: ListReleases) -> list[OtherRelease]:
    """Those likeliest to lack the bug: one that is said to work, the newest, and the last of each series beside it."""
    pinned_first = sorted(report.dependencies, key=lambda dependency: not dependency.version)
    contrasts = []
    for dependency in _suspects_among(pinned_first, report)[:_MOST_PACKAGES]:
        version = public(installed.get(dependency.name, "0"))
        usual = _usual(listed(dependency.name))
        last_of_series = {Version(release.version).release[:2]: release for release in usual}
        last_of_series.pop(Version(version).release[:2], None)
        good = release_of(dependency.good_version, usual) if dependency.good_version else None
        releases = [good, *usual[-1:], *_neighbours(version, list(last_of_series.values()))]
        others = [release for release in releases if release and public(release.version) != version]
        contrasts.append([OtherRelease(dependency.name, release) for release in others])
    return _untried(_in_turn(contrasts), report)[:_MOST_CONTRASTS]


def _suspects_among(dependencies: Sequence[Dependency], report: BugReport) -> list[Dependency]:
    return [dependency for dependency in dependencies if report.package in (None, dependency.name)]


def _in_turn(searches: list[list[OtherRelease]]) -> list[OtherRelease]:
    """The first of each, then the second of each, and so on."""
    return list(filter(None, itertools.chain.from_iterable(itertools.zip_longest(*searches))))


def with_release(report: BugReport, other: OtherRelease, flags: Overrides) -> BugReport:
    """With that pin. A guess that gave the same version to another package is taken back."""
    version = other.release.version
    before = next(dependency for dependency in report.dependencies if dependency.name == other.package)
    for pin in report.pinned:
        if pin.is_guessed and release_of(pin.version or "", [other.release]):
            report = report.with_pin(pin.name, None)
    note = f"the bug showed with {other}, and not with {before if before.version else 'the release that ran first'}"
    report = report.with_pin(other.package, version).without_notes_on(Topic.PINS).with_notes(Topic.PINS, note)
    if report.python and not flags.python and report.python not in other.release.pythons:
        report = report.without_python(f"{other} has no wheel for it")
    stated = None if before.is_guessed else before.version
    return replace(report, package=report.package or other.package, contradicted_version=stated)


def _open_to_change(report: BugReport) -> list[Dependency]:
    """What the user has pinned stays."""
    return [dependency for dependency in report.suspect_first if not dependency.is_the_users][:_MOST_PACKAGES]


def _untried(others: list[OtherRelease], report: BugReport) -> list[OtherRelease]:
    pins = {(pin.name, public(pin.version or "")) for pin in report.pinned}
    by_pin = {(other.package, public(other.release.version)): other for other in others}
    return [other for pin, other in by_pin.items() if pin not in pins]


def _meant_by(version: str, releases: Sequence[Release], is_likely: bool) -> list[Release]:
    """People write 1.4 for 1.4.2. A build of a development branch, such as 1.4.dev0, lies between two releases."""
    exact = release_of(version, list(releases))
    meant = [exact] if exact and exact.pythons else []
    if not is_likely:
        return meant
    usual = _usual(releases)
    if Version(version).is_prerelease and not meant:
        return _neighbours(version, usual)
    of_the_series = [release for release in usual if release.version.startswith(f"{version}.")]
    return meant + of_the_series[-1:]


def _usual(releases: Sequence[Release]) -> list[Release]:
    """Those that `pip install` may have given."""
    installable = [release for release in releases if release.pythons and not release.yanked]
    return [release for release in installable if not Version(release.version).is_prerelease]


def _neighbours(version: str, releases: Sequence[Release]) -> list[Release]:
    stated = Version(public(version))
    older = [release for release in releases if Version(public(release.version)) < stated]
    newer = [release for release in releases if Version(public(release.version)) > stated]
    return older[-1:] + newer[:1]


def _search_of(dependency: Dependency, releases: Sequence[Release], python: str | None) -> list[OtherRelease]:
    """Most bugs come with an X.Y.0, so those go before the patch releases."""
    usual = _usual(releases)
    first_of_series: dict[tuple[int, ...], Release] = {}
    for release in usual:
        first_of_series.setdefault(Version(release.version).release[:2], release)
    firsts = list(first_of_series.values())[::-1]
    spread = [*usual[-1:], *firsts[:_RECENT_SERIES], *_by_halving(firsts), *_by_halving(usual[::-1])]
    if python:
        spread.sort(key=lambda release: python not in release.pythons)
    nearest = _neighbours(dependency.version, usual) if dependency.version else []
    return [OtherRelease(dependency.name, release) for release in nearest + spread]


def _by_halving(releases: Sequence[Release]) -> Iterator[Release]:
    """The middle one, then the middle of each half, and so on."""
    stretches = deque([releases])
    while stretches:
        stretch = stretches.popleft()
        if stretch:
            middle = len(stretch) // 2
            yield stretch[middle]
            stretches += (stretch[:middle], stretch[middle + 1 :])
