"""A package's releases in version order, with the Pythons that can install each one on a platform."""

import dataclasses
import functools
import json
import re
import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from reproof.environments.cache.store import digest, read_record, write_atomically
from reproof.environments.context import Context
from reproof.environments.index import pytorch
from reproof.environments.index.release import Release, newest_python
from reproof.environments.index.sources import Sources
from reproof.environments.index.wheel_tags import fits
from reproof.environments.python.platforms import platform_named
from reproof.repro.requirements import is_device_build

if TYPE_CHECKING:
    from reproof.environments.index.listing import File

FRESH = 600  # seconds for which a distant index's answer is reused, as PyPI itself allows
_FORMAT = 3  # of a stored answer
_OLDEST_PYTHON = 6
_THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}


def releases_of(
    package: str, sources: Sources, context: Context, build: bool, refresh: bool, platform: str | None = None
) -> list[Release]:
    """`build` says that source releases may be compiled."""
    key = digest(_FORMAT, package, sources.fingerprint(), build, platform)
    path = context.cache.folder("releases") / f"{key}.json"
    if not refresh and not _is_nearby(sources):
        record = read_record(path)
        if record and 0 <= time.time() - record["time"] < FRESH:
            return [Release(**release) for release in record["releases"]]

    from reproof.environments.index.listing import files_of  # a stored answer does without the HTTP client

    context.progress(f"listing the releases of {package}")
    releases = _group(files_of(package, sources), build, platform_named(platform).wheel_tags() | {"any"})
    if releases:
        stored = [dataclasses.asdict(release) for release in releases]
        write_atomically(path, json.dumps({"time": time.time(), "releases": stored}))
    return releases


def _is_nearby(sources: Sources) -> bool:
    """An index on this machine is quick to ask, and is often one that the user is adding to."""
    if sources.no_index or "file:" in (sources.index or ""):
        return True
    urls = (sources.index or "", *sources.extra_indexes, *sources.find_links)
    return any(urlsplit(url).hostname in _THIS_MACHINE for url in urls)


def _group(files: list["File"], build: bool, platforms: frozenset[str]) -> list[Release]:
    by_version = defaultdict(list)
    for file in map(_without_storage_date, files):
        by_version[Version(file.version.public) if file.version.local else file.version].append(file)
    is_pure = all(tag.platform == "any" for file in files for tag in file.tags)
    return [_release(version, by_version[version], build or is_pure, platforms) for version in sorted(by_version)]


def _without_storage_date(file: "File") -> "File":
    """PyTorch's builds may also be on a mirror that its address does not give away."""
    is_pytorchs = file.name.partition("-")[0] in pytorch.BUILT_TOGETHER and is_device_build(file.spelling)
    if file.uploaded and (is_pytorchs or pytorch.has_storage_dates(file.source)):
        return dataclasses.replace(file, uploaded=None)
    return file


def _release(version: Version, files: list["File"], buildable: bool, platforms: frozenset[str]) -> Release:
    wheels = [file for file in files if any(tag.platform in platforms for tag in file.tags)]
    usable = wheels
    if not wheels and buildable:
        usable = [file for file in files if not file.tags]
    any_upload = _first_upload(files) or _day_of_nightly(version)
    pythons: dict[str, str | None] = {}
    light = []
    for minor in range(_OLDEST_PYTHON, newest_python(date.today()) + 1):
        fitting = [file for file in usable if _installs_on(file, minor, platforms)]
        if fitting:
            pythons[f"3.{minor}"] = _first_upload(fitting) or any_upload
        if any("cpu" in (file.version.local or "") for file in fitting):
            light.append(f"3.{minor}")
    is_tied = any(tag.abi.startswith("cp") for file in wheels for tag in file.tags)
    is_yanked = all(file.yanked for file in usable or files)
    return Release(
        version=_spelling(version, wheels or files),
        pythons=pythons,
        tied=is_tied,
        yanked=is_yanked,
        size=max((file.size for file in usable), default=0),
        light=light,
    )


def _spelling(version: Version, files: list["File"]) -> str:
    """Without a build label, unless the release has only one build."""
    spellings = {file.spelling for file in files}
    plain = [spelling for spelling in spellings if "+" not in spelling]
    if plain:
        return min(plain)
    return spellings.pop() if len(spellings) == 1 else str(version)


def _first_upload(files: Iterable["File"]) -> str | None:
    return min((file.uploaded.isoformat() for file in files if file.uploaded), default=None)


def _day_of_nightly(version: Version) -> str | None:
    """Indexes of nightly builds often give no upload times, but the day is in the version: 2.1.0.dev20230501."""
    day = re.fullmatch(r"(20\d\d)(\d\d)(\d\d)", str(version.dev))
    return f"{'-'.join(day.groups())}T23:59:59+00:00" if day else None


def _installs_on(file: "File", minor: int, platforms: frozenset[str]) -> bool:
    return fits(file.tags, minor, platforms) and _allows(file.requires_python, minor)


@functools.cache
def _allows(requires_python: str | None, minor: int) -> bool:
    try:
        return f"3.{minor}.99" in SpecifierSet(requires_python or "")
    except InvalidSpecifier:  # old releases have ">=3.6.*" and the like, which uv mends
        return True
