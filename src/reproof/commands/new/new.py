"""From a pasted bug report to a repro with its header filled in. Nothing from the report is run."""

import contextlib
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from packaging.version import Version

from reproof.commands.new.reports.drafting import draft
from reproof.commands.new.reports.names import distributions
from reproof.commands.new.reports.pins import Dependency
from reproof.commands.new.reports.reading import Report, read
from reproof.environments.context import Context
from reproof.environments.index.release import Release
from reproof.environments.index.releases import releases_of
from reproof.environments.python.interpreters import OLDEST
from reproof.errors import ReproofError, UsageError
from reproof.progress import Progress, quiet
from reproof.repro.values import REPROS_FOLDER

LARGEST = 20 * 2**20  # bytes of a report
PATIENCE = 8  # seconds for the index, in all


@dataclass(frozen=True)
class NewRepro:
    path: Path
    report: Report


def new(
    name: str, report: str | Path | BinaryIO | None = None, offline: bool = False, progress: Progress = quiet
) -> NewRepro:
    """Write repros/NAME.py. `report` is the report's text, its file, or a stream of it. `offline` asks no index."""
    path = _path_for(name)
    text = _text_of(report)
    progress("reading the report")
    found = read(text) if text.strip() else Report(notes=("there is no report, so the header is left open",))
    if found.python and Version(found.python) < Version(f"3.{OLDEST}"):
        found = _noting(found, [f"Reproof runs repros on Python 3.{OLDEST} and up, so change requires-python"])
    if any(each.version for each in found.dependencies):
        progress("looking for the pinned versions on the index")
        found = _noting(found, ["the pins were not checked against the index"]) if offline else _checked(found)
    source = draft(found)
    path.parent.mkdir(exist_ok=True)
    try:
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(source)
    except FileExistsError:
        raise _taken(path) from None
    return NewRepro(path, found)


def _path_for(name: str) -> Path:
    stem = name.removesuffix(".py")
    if not re.fullmatch(r"[^\W_][\w-]{0,79}", stem) or stem == "conftest":
        raise UsageError(f"{name!r} cannot be a repro's name; use letters, digits, _ and -, as in resize_crash")
    folders = [folder / REPROS_FOLDER for folder in (Path.cwd(), *Path.cwd().parents)]
    folder = next((folder for folder in folders if folder.is_dir()), folders[0])
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder}: is a file, where the folder for repros belongs; rename it")
    if (path := folder / f"{stem}.py").exists():
        raise _taken(path)
    return path


def _taken(path: Path) -> UsageError:
    return UsageError(f"{path}: already exists; choose another name, or delete it first")


def _text_of(report: str | Path | BinaryIO | None) -> str:
    label = str(report) if isinstance(report, Path) else "the report"
    if isinstance(report, Path):
        if not report.exists() or report.is_dir():
            raise UsageError(f"{label}: there is no such file; save the report's text, and give that file's path")
        with report.open("rb") as file:
            data = file.read(LARGEST + 1)
    elif report is None or isinstance(report, str):
        data = (report or "").encode(errors="replace")
    else:
        data = report.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise UsageError(f"{label}: is larger than {LARGEST >> 20} MB, the limit; keep the part around the failure")
    if data[:1000].count(0) > 10:  # a stray one is only dropped
        raise UsageError(f"{label}: is full of NUL bytes, as UTF-16 and binary files are; save it as UTF-8 text")
    return data.decode("utf-8-sig", errors="replace")


def _noting(report: Report, notes: Sequence[str]) -> Report:
    return replace(report, notes=(*notes, *report.notes))


def _checked(report: Report) -> Report:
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
        if report.platform in (None, "linux") and report.python and report.python not in release.pythons:
            notes.append(f"{each.name} {release.version} has no wheel for Python {report.python} on this machine")
    if unanswered := [each.name for each in pinned if each.name not in offered]:
        notes.append(f"the index could not be reached in time, so these pins are not checked: {', '.join(unanswered)}")
    return _noting(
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

    context = Context.default()
    # Daemons, unlike a pool's threads, do not hold the process while a silent index runs out its own time limit.
    threads = [threading.Thread(target=ask, args=(name,), daemon=True) for name in dict.fromkeys(names)]
    deadline = time.monotonic() + PATIENCE
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(answers)
