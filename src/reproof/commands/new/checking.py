"""Holds a report's pins and Python against the index."""

import contextlib
import importlib
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from reproof.commands.new.reports.names import distributions
from reproof.commands.new.reports.pins import Dependency
from reproof.commands.new.reports.reading import Report, noting, without_python
from reproof.environments.context import Context
from reproof.environments.index.release import Release
from reproof.environments.index.releases import releases_of
from reproof.errors import ReproofError

PATIENCE = 8  # seconds for the index, in all


def checked(report: Report, keeps_python: bool) -> Report:
    """With each pin spelled as the index spells it, and a note for each that cannot be installed."""
    pinned = [each for each in report.dependencies if each.version]
    offered = _releases([name for each in pinned for name in (each.name, *distributions(each.module))])
    notes, spelled = [], {}
    for each in (each for each in pinned if each.name in offered):
        if not (release := _release(each, offered[each.name])):
            notes.append(_gone(each, offered))
            continue
        spelled[each.name] = replace(each, version=release.version)
        if any(other.version.startswith(f"{each.version}.") for other in offered[each.name] if other is not release):
            notes.append(f"{each.name} {each.version} may mean any {each.version}.x; {release.version} is pinned")
        if keeps_python or report.needs_platform or not (report.python and release.pythons):
            continue
        if report.python not in release.pythons:
            report = without_python(report, f"{each.name} {release.version} has no wheel for it")
    if unanswered := [each.name for each in pinned if each.name not in offered]:
        notes.append(f"the index could not be reached in time, so these pins are not checked: {', '.join(unanswered)}")
    return noting(
        replace(report, dependencies=tuple(spelled.get(each.name, each) for each in report.dependencies)), notes
    )


def _release(dependency: Dependency, releases: list[Release]) -> Release | None:
    wanted = Version(dependency.version or "")
    return next((each for each in releases if Version(Version(each.version).public) == wanted), None)


def _gone(dependency: Dependency, offered: dict[str, list[Release]]) -> str:
    name, version = dependency.name, Version(dependency.version or "")
    said = f"{name} {dependency.version} is not on the index"
    for other in distributions(dependency.module):
        if _release(dependency, offered.get(other, [])):
            return f"{said}, but {other} {dependency.version} is: change the pin"
    older = [each.version for each in offered[name] if Version(each.version) < version]
    newer = [each.version for each in offered[name] if Version(each.version) > version]
    if nearest := older[-1:] + newer[:1]:
        return f"{said}, whose nearest {'are' if nearest[1:] else 'is'} {' and '.join(nearest)}: change the pin"
    return f"{said}, which has no package of that name: correct it, or use --checkout"


def _releases(names: Sequence[str]) -> dict[str, list[Release]]:
    """Each package's releases. A package is left out if the index does not answer in time."""
    answers: dict[str, list[Release]] = {}

    def ask(name: str) -> None:
        # Whatever goes wrong here, the repro is still worth writing, and a note names what was not checked.
        with contextlib.suppress(ReproofError, OSError, ValueError):
            answers[name] = releases_of(name, context.sources, context, build=False, refresh=False)

    importlib.import_module("reproof.environments.index.listing")  # on a busy machine, that alone takes seconds
    context = Context.default()
    # Daemons, unlike a pool's threads, do not hold the process while a silent index runs out its own time limit.
    threads = [threading.Thread(target=ask, args=(name,), daemon=True) for name in dict.fromkeys(names)]
    deadline = time.monotonic() + PATIENCE
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(answers)
