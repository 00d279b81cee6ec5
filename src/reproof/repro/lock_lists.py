"""What uv.lock, pylock.toml and poetry.lock install, in the lines of a requirements file."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reproof.repro.origins import Origin, sha256_among
from reproof.repro.requirements import name_of, normalise

if TYPE_CHECKING:
    from packaging.pylock import Package, PackageSdist, PackageWheel

    from reproof.repro.uv_locks import UvLock

Table = dict[str, Any]
A_FOLDER = "file:."  # stands for any folder of the reporter's
# A requirement's marker cannot ask about extras or groups. So each such question is replaced by its answer, spelled as
# a comparison that every machine answers alike.
_ALWAYS = 'os_name != ""'
_NEVER = 'os_name == ""'
_SELECTION = re.compile(r'"(?P<name>[^"]*)" (?P<negated>not )?in (?P<kind>extras|dependency_groups)')


@dataclass(frozen=True)
class LockedList:
    lines: list[str]
    python: str  # a range; empty where the lock does not say
    origins: list[Origin] = field(default_factory=list)  # each has a bare "name==version"
    under_extras: list[str] = field(default_factory=list)  # the names that only an extra or a group installs
    uv_lock: "UvLock | None" = None  # it may have more packages, under extras and groups


def is_lock(lines: Iterable[str]) -> bool:
    return any(re.match(r"\[\[packages?\]\]|lock-version ?=", line) for line in lines)


def read_lock(text: str, folder: Path) -> LockedList:
    """`folder` is the lock's own, where it is a file. Raises ValueError."""
    try:
        data = tomllib.loads(text)
    except ValueError as error:
        raise ValueError(f"it is not a valid uv.lock, pylock.toml or poetry.lock ({error})") from None
    metadata = data.get("metadata", {})
    if "lock_version" in metadata:
        raise ValueError("it is a pdm.lock, which is not read; give the output of `pdm export`")
    try:
        if "lock-version" in data:
            return _pylock(data)
        if "content-hash" in metadata or "lock-version" in metadata:
            return _poetry_lock(data)
        return _uv_lock(data, folder)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"it is not a valid uv.lock, pylock.toml or poetry.lock ({error!r})") from None


def _uv_lock(data: Table, folder: Path) -> LockedList:
    from reproof.repro.uv_locks import UvLock

    lock = UvLock(data, folder)
    return LockedList(lock.lines(), str(data.get("requires-python", "")), lock.origins(), uv_lock=lock)


def _pylock(data: Table) -> LockedList:
    """`Pylock.select` is not used: it chooses for one Python, and here the Python is chosen afterwards."""
    from packaging.pylock import Pylock, PylockValidationError

    try:
        lock = Pylock.from_dict(data)
    except PylockValidationError as error:
        raise ValueError(f"it is not a valid pylock.toml ({error})") from None
    lines = []
    origins = []
    for package in lock.packages:
        marker = _without_selections(str(package.marker or ""), lock.default_groups or ())
        if package.is_direct:
            lines.append(_line(f"{package.name} @ {_direct_url(package)}", marker))
            continue
        files: list[PackageWheel | PackageSdist] = list(package.wheels or ())
        if package.sdist:
            files.append(package.sdist)
        pin = f"{package.name}=={package.version or _version_in(files[0].filename)}"
        lines.append(_line(pin, marker))
        hashes = tuple(file.hashes["sha256"] for file in files if "sha256" in file.hashes)
        origins.append(Origin(pin, (package.index,) if package.index else (), hashes))
    lines = _possible_here(lines)
    installed = set(map(name_of, lines))
    under_extras = [str(package.name) for package in lock.packages if package.name not in installed]
    return LockedList(lines, str(lock.requires_python or ""), origins, under_extras)


def _direct_url(package: "Package") -> str:
    if package.vcs and package.vcs.url:
        return _repository_url(package.vcs.type, package.vcs.url, package.vcs.commit_id, package.vcs.subdirectory)
    if package.archive:
        return package.archive.url or Path(package.archive.path or "").as_posix()
    return A_FOLDER


def _version_in(filename: str) -> str:
    from packaging.utils import parse_sdist_filename, parse_wheel_filename

    parse = parse_wheel_filename if filename.endswith(".whl") else parse_sdist_filename
    return str(parse(filename)[1])


def _without_selections(marker: str, groups: Iterable[str]) -> str:
    """With no extras chosen, and these groups."""
    chosen = set(map(normalise, groups))

    def answer(question: re.Match[str]) -> str:
        is_chosen = question["kind"] == "dependency_groups" and normalise(question["name"]) in chosen
        holds = not is_chosen if question["negated"] else is_chosen
        return _ALWAYS if holds else _NEVER

    return _SELECTION.sub(answer, marker)


def _possible_here(lines: list[str]) -> list[str]:
    """Where a marker has nothing but answers left, it is dropped, with or without its line."""
    from packaging.markers import Marker

    kept = []
    for line in lines:
        requirement, _, marker = line.partition(" ; ")
        has_questions = re.search("['\"]", marker.replace(_ALWAYS, "").replace(_NEVER, ""))
        if has_questions or not marker:
            kept.append(line)
        elif Marker(marker).evaluate():
            kept.append(requirement)
    return kept


def _poetry_lock(data: Table) -> LockedList:
    """What `poetry install` installs: every group, and no extras."""
    lines = []
    origins = []
    under_extras = []
    files_by_name = {normalise(name): files for name, files in data["metadata"].get("files", {}).items()}  # before 1.3
    for package in data["package"]:
        name = normalise(package["name"])
        if package.get("optional"):
            under_extras.append(name)
            continue
        source = package.get("source", {})
        marker = _poetry_marker(package.get("markers", ""))
        if source.get("type", "legacy") != "legacy":
            lines.append(_line(f"{name} @ {_poetry_url(source)}", marker))
            continue
        pin = f"{name}=={package['version']}"
        lines.append(_line(pin, marker))
        files = package.get("files") or files_by_name.get(name, [])
        hashes = sha256_among(file.get("hash", "") for file in files)
        origins.append(Origin(pin, (source["url"],) if source else (), hashes))
    _refuse_unmarked_twins(lines)
    python = _poetry_range(data["metadata"].get("python-versions", ""))
    return LockedList(_possible_here(lines), python, origins, under_extras)


def _poetry_marker(markers: str | Mapping[str, str]) -> str:
    """A package has one marker, or one for each group."""
    if isinstance(markers, str):
        marker = markers
    else:
        marker = " or ".join(f"({group_marker})" for group_marker in markers.values())
    marker = re.sub(r'extra == "[^"]*"', _NEVER, marker)
    return re.sub(r'extra != "[^"]*"', _ALWAYS, marker)


def _poetry_url(source: Table) -> str:
    if source["type"] == "git":
        commit = source.get("resolved_reference") or source["reference"]
        return _repository_url("git", source["url"], commit, source.get("subdirectory"))
    if source["type"] == "directory":
        return A_FOLDER
    return str(source["url"])


def _refuse_unmarked_twins(lines: list[str]) -> None:
    names = [name_of(line) for line in lines if " ; " not in line]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(
                f"this poetry.lock has two releases of {name}, and does not say where each applies;"
                " give the output of `poetry export`, or of `pip freeze`"
            )


def _poetry_range(versions: str) -> str:
    """Poetry's ^3.9 and ~3.9, in the standard's spelling. What else it allows is passed on as it is."""
    versions = re.sub(r"^\^\s*(\d[\d.]*)$", r">=\1", versions.strip())
    versions = re.sub(r"^~\s*(\d+\.\d+)(\.\d+)?$", r">=\1\2,==\1.*", versions)
    if versions == "*":
        return ""
    return f"=={versions}" if versions[:1].isdigit() else versions


def _repository_url(kind: str, url: str, commit: str, subdirectory: str | None) -> str:
    in_subdirectory = f"#subdirectory={subdirectory}" if subdirectory else ""
    return f"{kind}+{url}@{commit}{in_subdirectory}"


def _line(requirement: str, marker: str) -> str:
    return f"{requirement} ; {marker}" if marker else requirement
