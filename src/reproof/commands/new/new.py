"""From a pasted bug report to a repro with its header filled in. Nothing is run unless the caller asks."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes
from packaging.version import Version

from reproof.commands.new.checking import checked
from reproof.commands.new.notebooks import as_markdown
from reproof.commands.new.project import project_here
from reproof.commands.new.reports import names
from reproof.commands.new.reports.code import with_opening
from reproof.commands.new.reports.drafting import draft
from reproof.commands.new.reports.pins import Dependency
from reproof.commands.new.reports.reading import Report, noting, read, without_python
from reproof.environments.python.interpreters import OLDEST
from reproof.errors import UsageError
from reproof.execution.result import RunResult
from reproof.progress import Progress, quiet
from reproof.repro.experiment import read_requirements
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import minor_of, name_of, normalise, version_of
from reproof.repro.values import HOST, REPROS_FOLDER

LARGEST = 20 * 2**20  # bytes of a report
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "gb18030", "big5", "cp932", "cp949", "cp1251", "cp1252"]


@dataclass(frozen=True)
class NewRepro:
    path: Path
    report: Report
    run: RunResult | None = None  # of the file as it was written, where it was tried
    overrides: Overrides = Overrides()  # those that the header cannot hold


@dataclass(frozen=True)
class Draft:
    """A repro that is not yet written."""

    path: Path
    report: Report
    overrides: Overrides


def new(
    name: str,
    report: str | Path | BinaryIO | None = None,
    offline: bool = False,
    progress: Progress = quiet,
    *,
    overrides: Overrides | None = None,
    run: bool = False,
) -> NewRepro:
    """Write repros/NAME.py. `report` is the report's text, its file, or a stream of it. `offline` asks no index.

    `run` tries the report's code, which is a stranger's, and does not ask first.
    """
    return finish(prepare(name, report, offline, progress, overrides or Overrides()), run, progress)


def prepare(
    name: str, report: str | Path | BinaryIO | None, offline: bool, progress: Progress, flags: Overrides
) -> Draft:
    path = _path_for(name)
    if flags.env:
        raise UsageError("--env: a new repro has no named environments yet; leave it out")
    if flags.package and not re.fullmatch(r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?", flags.package):
        raise UsageError(f"--package: {flags.package!r} is not a package's name; give a version with --with")
    text = _text_of(report)
    progress("reading the report")
    found = (
        _read(text, flags.package)
        if text.strip()
        else Report(notes=("there is no report, so the header is left open",))
    )
    found = _overridden(found, flags)
    if unpinned := ", ".join(each.name[:80] for each in found.dependencies if not each.version and not each.range):
        found = noting(found, [f"left unpinned, since the report gives no failing version: {unpinned}"])
    if found.python and not flags.python and Version(found.python) < Version(f"3.{OLDEST}"):
        found = without_python(found, f"Reproof runs repros on 3.{OLDEST} and up")
    if any(each.version for each in found.dependencies):
        progress("looking for the pinned versions on the index")
        unchecked = noting(found, ["the pins were not checked against the index"])
        found = unchecked if offline else checked(found, keeps_python=bool(flags.python))
    return Draft(path, found, flags)


def finish(given: Draft, run: bool, progress: Progress) -> NewRepro:
    path, report, flags = given.path, given.report, given.overrides
    keys = {"timeout": flags.timeout, "memory": flags.memory, "repeat": flags.repeat, "deps": flags.deps}
    extra = {key: value for key, value in (keys | {"args": flags.arguments, "build": flags.build}).items() if value}
    held = dict.fromkeys([*keys, "python", "signature", "package"]) | dict.fromkeys(["arguments", "build"], ())
    left = replace(flags, **held, requirements=tuple(each for each in flags.requirements if not _is_pin(each)))  # type: ignore[arg-type]
    left = replace(left, platform=None) if flags.platform in (HOST, "windows") else left

    unrun = _unrun(report)
    written = draft(unrun, extra)
    path.parent.mkdir(exist_ok=True)
    try:
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(written)
    except FileExistsError:
        raise _taken(path) from None
    if not run:
        return NewRepro(path, unrun, None, left)

    from reproof.commands.new.trial import settle

    outcome = settle(path, report, extra, left, flags, progress)
    if path.read_text("utf-8") != written:
        raise UsageError(f"{path}: was edited while it was tried, and is left as it is; run `reproof run {path.stem}`")
    path.write_text(outcome.result.repro.source, "utf-8", newline="\n")
    return NewRepro(path, outcome.report, outcome.result, left)


def _read(text: str, package: str | None) -> Report:
    project, prelude = project_here()
    if package:
        return read(text, normalise(package), prelude if project in (None, normalise(package)) else "")
    if project and not re.search(rf"(?i)\b(?:{project.replace('-', '[-_. ]')}|{names.module_of(project)})\b", text):
        # People also stand in their own application, and paste a report about a library.
        other = read(text)
        if any(each.name == other.package and each.version for each in other.dependencies):
            return other
    return read(text, project, prelude)


def _is_pin(requirement: str) -> bool:
    return (
        re.fullmatch(r"\s*[\w.-]+\s*(?:[<>=!~]=?\s*[\w.*+]+\s*,?\s*)*", requirement) is not None
        and ".whl" not in requirement
    )


def _overridden(report: Report, flags: Overrides) -> Report:
    """What the user says takes the place of what the report says."""
    chosen = {each.name: each for each in report.dependencies}
    for given in filter(_is_pin, read_requirements(flags.requirements)):
        name, version = name_of(given), version_of(given)
        was = chosen.get(name, Dependency(name, names.module_of(name)))
        chosen[name] = replace(was, version=version, range="" if version else given[len(name) :])
        if was.version and version and Version(was.version) != Version(version):
            report = noting(replace(report, is_as_reported=False), [f"the report is of {was}; --with pins {version}"])
    if flags.python:
        release = flags.python if flags.python.count(".") == 2 else None
        report = replace(report, python=minor_of(flags.python), python_release=release)
    if flags.platform:
        report = replace(report, needs_platform=flags.platform != HOST)
        report = replace(report, platform=flags.platform) if report.needs_platform else report
    signatures = (flags.signature,) if flags.signature else report.signatures
    return replace(report, dependencies=tuple(chosen.values()), signatures=signatures)


def _unrun(report: Report) -> Report:
    """Only a run can tell where a package keeps a name. Without one, what the code calls is taken from its top."""
    code = report.code
    own = next((each.module for each in report.dependencies if each.name == report.package), None)
    called = [name for name in code.undefined if re.search(rf"(?<![\w.]){name}\(", code.source)]
    notes = ["the body is the reporter's code, and has not been run: read it first"] * code.parses
    if not code.has_star:
        if own and called:
            code = with_opening(code, [f"from {own} import {', '.join(called)}"])
            notes.append(f"the code never imports {', '.join(called[:6])}; {own} is a guess, which --run would check")
        notes += [f"the code never defines {', '.join(name[:40] for name in code.undefined[:6])}"] * bool(
            code.undefined
        )
    return replace(report, code=code, notes=(*report.notes, *notes))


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
    found = from_bytes(data, threshold=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    # Symbols and box drawing look messy to the detector, so valid UTF-8 wins.
    best = next((each for each in found if "utf_8" in each.could_be_from_charset), found.best())
    if best is None or str(best)[:1000].count("\0") > 10:  # a stray one is only dropped
        raise UsageError(f"{label}: is not text; save the report's text, and give that file's path")
    return as_markdown(str(best), label)
