"""Checks a report's pins and its Python against the index."""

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

PATIENCE = 8  # seconds for the index, in all

ReleasesByName = dict[str, list[Release]]


def checked(report: BugReport, keeps_python: bool) -> BugReport:
    """With each pin spelled as the index spells it, and a note for each that cannot be installed."""
    on_the_index = _ask_the_index(report.pinned)
    notes = []
    for pin in report.pinned:
        if pin.name not in on_the_index:
            continue
        release = _release_of(pin, on_the_index[pin.name])
        if release is None:
            notes.append(_note_on_a_missing_release(pin, on_the_index))
            continue
        report = _respelled(report, pin, release)
        if _may_mean_another(pin, release, on_the_index[pin.name]):
            notes.append(f"{pin.name} {pin.version} may mean any {pin.version}.x; {release.version} is pinned")
        if not keeps_python and _lacks_a_wheel(release, report):
            report = report.without_python(f"{pin.name} {release.version} has no wheel for it")
    if unchecked := [pin.name for pin in report.pinned if pin.name not in on_the_index]:
        notes.append(f"the index could not be reached in time, so these pins are not checked: {', '.join(unchecked)}")
    return report.with_notes(Topic.PACKAGES, *notes)


def _release_of(pin: Dependency, releases: list[Release]) -> Release | None:
    """A label such as +cpu on the index's version does not count."""
    wanted = Version(pin.version or "")
    return next((release for release in releases if Version(Version(release.version).public) == wanted), None)


def _respelled(report: BugReport, pin: Dependency, release: Release) -> BugReport:
    dependencies = list(report.dependencies)
    dependencies[dependencies.index(pin)] = replace(pin, version=release.version)
    return replace(report, dependencies=tuple(dependencies))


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
        if _release_of(pin, on_the_index.get(other_name, [])):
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
