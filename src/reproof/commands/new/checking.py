"""Holds a report's versions and its Python against the index, which tells whose a version with no name can be."""

import contextlib
import importlib
import threading
import time
from dataclasses import replace

from packaging.version import Version

from reproof.commands.new.reports.names import distributions
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.reports.setting.pins import Dependency
from reproof.environments.context import Context
from reproof.environments.index.release import Release
from reproof.environments.index.releases import releases_of
from reproof.errors import ReproofError
from reproof.repro.requirements import public

PATIENCE = 8  # seconds for the index, in all

ReleasesByName = dict[str, list[Release]]


def to_look_up(report: BugReport) -> list[Dependency]:
    """Those with a pin, or with a likely version in the text."""
    return [dependency for dependency in report.dependencies if dependency.version or _likely_versions(dependency)]


def checked(report: BugReport, keeps_python: bool) -> BugReport:
    """With each pin spelled as the index spells it, and a note for each that cannot be installed."""
    on_the_index = _ask_the_index(to_look_up(report))
    report = _with_versions_that_exist(report, on_the_index)
    notes = []
    for pin in report.pinned:
        if pin.name not in on_the_index:
            continue
        release = release_of(pin.version or "", on_the_index[pin.name])
        if release is None:
            notes.append(_note_on_a_missing_release(pin, on_the_index))
            continue
        report = report.with_pin(pin.name, release.version, is_guessed=pin.is_guessed)
        if _may_mean_another(pin, release, on_the_index[pin.name]):
            notes.append(f"{pin.name} {pin.version} may mean any {pin.version}.x; {release.version} is pinned")
        if not keeps_python and _lacks_a_wheel(release, report):
            report = report.without_python(f"{pin.name} {release.version} has no wheel for it")
    if unchecked := [pin.name for pin in report.pinned if pin.name not in on_the_index]:
        notes.append(f"the index could not be reached in time, so these pins are not checked: {', '.join(unchecked)}")
    return report.with_notes(Topic.PINS, *notes)


def release_of(version: str, releases: list[Release]) -> Release | None:
    """A label such as +cpu does not count."""
    wanted = Version(public(version))
    return next((release for release in releases if Version(public(release.version)) == wanted), None)


def _likely_versions(dependency: Dependency) -> list[str]:
    return [candidate.version for candidate in dependency.candidates if candidate.is_likely]


def _with_versions_that_exist(report: BugReport, on_the_index: ReleasesByName) -> BugReport:
    """A package with no pin, or with one that the index lacks, gets the likeliest version that the index has for it."""
    taken: set[str] = set()  # a version in the text is one package's
    for dependency in report.suspect_first:
        releases = on_the_index.get(dependency.name)
        if not releases or dependency.is_the_users:
            continue
        existing = [version for version in _likely_versions(dependency) if _can_be_installed(version, releases)]
        if _keeps_its_pin(dependency, releases):
            taken.update(existing)
            continue
        version = next((version for version in existing if version not in taken), None)
        if version:
            taken.update(existing)
            note = f"{dependency.name} is pinned to {version}, since the report has that version and the index has too"
            report = report.with_pin(dependency.name, public(version), is_guessed=True).with_notes(Topic.PINS, note)
            report = _with_the_labelled_good_release(report, dependency.name, releases)
        elif dependency.is_guessed and not _is_between_releases(dependency.version or "", releases):
            report = report.with_pin(dependency.name, None)
    return report


def _with_the_labelled_good_release(report: BugReport, name: str, releases: list[Release]) -> BugReport:
    """Of two labelled outputs, the right one's version is of the same package as the wrong one's."""
    good = report.program.shown.good_version if report.program.shown else None
    if good is None or not _can_be_installed(good, releases):
        return report
    dependencies = tuple(
        replace(dependency, good_version=good) if dependency.name == name else dependency
        for dependency in report.dependencies
    )
    return replace(report, dependencies=dependencies)


def _keeps_its_pin(dependency: Dependency, releases: list[Release]) -> bool:
    """A stated build of a development branch is on no index, but no other version in the text is nearer to it."""
    if dependency.version is None:
        return False
    if dependency.is_guessed:
        return _can_be_installed(dependency.version, releases)
    return release_of(dependency.version, releases) is not None or Version(dependency.version).is_prerelease


def _can_be_installed(version: str, releases: list[Release]) -> bool:
    release = release_of(version, releases)
    return release is not None and bool(release.pythons)


def _is_between_releases(version: str, releases: list[Release]) -> bool:
    """Whether it is of a series that the package has, as 1.4.dev0 is of 1.4."""
    series = Version(version).release[:2]
    return any(Version(release.version).release[:2] == series for release in releases)


def _may_mean_another(pin: Dependency, chosen: Release, releases: list[Release]) -> bool:
    """People write 1.4 for 1.4.2."""
    return any(release.version.startswith(f"{pin.version}.") for release in releases if release is not chosen)


def _lacks_a_wheel(release: Release, report: BugReport) -> bool:
    if report.needs_platform:  # `release.pythons` are those of this machine's wheels
        return False
    return bool(report.python and release.pythons) and report.python not in release.pythons


def _note_on_a_missing_release(pin: Dependency, on_the_index: ReleasesByName) -> str:
    missing = f"{pin.name} {pin.version} is not on the index"
    for other_name in distributions(pin.module):
        if release_of(pin.version or "", on_the_index.get(other_name, [])):
            return f"{missing}, but {other_name} {pin.version} is: change the pin"
    wanted = Version(pin.version or "")
    versions = [release.version for release in on_the_index[pin.name]]
    older = [version for version in versions if Version(version) < wanted]
    newer = [version for version in versions if Version(version) > wanted]
    if older and newer:
        return f"{missing}, whose nearest are {older[-1]} and {newer[0]}: change the pin"
    if older or newer:
        return f"{missing}, whose nearest is {older[-1] if older else newer[0]}: change the pin"
    return f"{missing}, which has no package of that name: correct it, or use --checkout"


def _ask_the_index(pins: list[Dependency]) -> ReleasesByName:
    """For the pins, and the other distributions of their modules. One is left out if the index is too slow."""
    answers: ReleasesByName = {}

    def ask(name: str) -> None:
        # Whatever goes wrong here, the repro is still worth writing, and a note names what was not checked.
        with contextlib.suppress(ReproofError, OSError, ValueError):
            answers[name] = releases_of(name, context.sources, context, build=False, refresh=False)

    # On a busy machine this import takes seconds, which must not count against the index.
    importlib.import_module("reproof.environments.index.listing")
    context = Context.default()
    wanted = dict.fromkeys(name for pin in pins for name in (pin.name, *distributions(pin.module)))
    # A pool's threads would keep the process alive until a silent index times out. Daemons do not.
    threads = [threading.Thread(target=ask, args=(name,), daemon=True) for name in wanted]
    deadline = time.monotonic() + PATIENCE
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(answers)
