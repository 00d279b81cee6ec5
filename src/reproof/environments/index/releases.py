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
from packaging.tags import Tag
from packaging.version import Version

from reproof.environments.cache.store import digest, read_record, write_atomically
from reproof.environments.context import Context
from reproof.environments.index.release import Release, newest_python
from reproof.environments.index.sources import Sources
from reproof.environments.python.platforms import platform_named

if TYPE_CHECKING:
    from reproof.environments.index.listing import File

_FORMAT = 2  # of a stored answer
FRESH = 600  # seconds for which a distant index's answer is reused, as PyPI itself allows


def releases_of(
    package: str, sources: Sources, context: Context, build: bool, refresh: bool, platform: str | None = None
) -> list[Release]:
    """`build` says that source releases may be compiled."""
    path = context.cache.folder("releases") / f"{digest(_FORMAT, package, sources.fingerprint(), build, platform)}.json"
    hosts = {urlsplit(url).hostname for url in (sources.index or "", *sources.extra_indexes, *sources.find_links)}
    nearby = sources.no_index or bool(hosts & {"localhost", "127.0.0.1", "::1"}) or "file:" in (sources.index or "")
    if not refresh and not nearby and (record := read_record(path)) and 0 <= time.time() - record["time"] < FRESH:
        return [Release(**release) for release in record["releases"]]

    from reproof.environments.index.listing import files_of

    context.progress(f"listing the releases of {package}")
    releases = _group(files_of(package, sources), build, platform_named(platform).wheel_tags() | {"any"})
    if releases:
        write_atomically(path, json.dumps({"time": time.time(), "releases": list(map(dataclasses.asdict, releases))}))
    return releases


def _group(files: list["File"], build: bool, platforms: frozenset[str]) -> list[Release]:
    by_version = defaultdict(list)
    for file in files:
        by_version[Version(file.version.public) if file.version.local else file.version].append(file)
    buildable = build or all(tag.platform == "any" for file in files for tag in file.tags)
    return [_release(version, by_version[version], buildable, platforms) for version in sorted(by_version)]


def _release(version: Version, files: list["File"], buildable: bool, platforms: frozenset[str]) -> Release:
    wheels = [file for file in files if any(tag.platform in platforms for tag in file.tags)]
    usable = wheels or [file for file in files if not file.tags and buildable]
    nightly = re.fullmatch(r"(20\d\d)(\d\d)(\d\d)", str(version.dev))  # their indexes often give no upload times
    fallback = "{}-{}-{}T23:59:59+00:00".format(*nightly.groups()) if nightly else None
    pythons: dict[str, str | None] = {}
    light = []
    for minor in range(6, newest_python(date.today()) + 1):
        fitting = [
            file for file in usable if fits(file.tags, minor, platforms) and _allows(file.requires_python, minor)
        ]
        if fitting:
            pythons[f"3.{minor}"] = _first_upload(fitting) or _first_upload(files) or fallback
            light += [f"3.{minor}"] * any("cpu" in (file.version.local or "") for file in fitting)
    spellings = {file.spelling for file in wheels or files}
    plain = sorted(spelling for spelling in spellings if "+" not in spelling)
    return Release(
        version=plain[0] if plain else spellings.pop() if len(spellings) == 1 else str(version),
        pythons=pythons,
        tied=any(tag.abi.startswith("cp") for file in wheels for tag in file.tags),
        yanked=all(file.yanked for file in usable or files),
        size=max((file.size for file in usable), default=0),
        light=light,
    )


def _first_upload(files: Iterable["File"]) -> str | None:
    return min((file.uploaded.isoformat() for file in files if file.uploaded), default=None)


@functools.cache
def fits(tags: frozenset[Tag], minor: int, platforms: frozenset[str]) -> bool:
    def serves(tag: Tag) -> bool:
        found = re.fullmatch(r"(cp|py)3(\d*)", tag.interpreter)
        if not found or tag.platform not in platforms:
            return False
        if found[1] == "py" or tag.abi == "abi3":
            return int(found[2] or 0) <= minor
        return found[2] == str(minor) and tag.abi in ("none", f"cp3{minor}", f"cp3{minor}m")

    return not tags or any(map(serves, tags))


@functools.cache
def _allows(requires_python: str | None, minor: int) -> bool:
    try:
        return f"3.{minor}.99" in SpecifierSet(requires_python or "")
    except InvalidSpecifier:  # old releases have ">=3.6.*" and the like, which uv mends
        return True
