"""What uv.lock and pylock.toml install, in the lines of a requirements file."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any

Table = dict[str, Any]
_MOST_WAYS = 20  # in which one package is needed, beyond which it counts as always needed


def lines_of(text: str) -> tuple[list[str], str]:
    """The lines, and the range of Pythons. Raises ValueError."""
    try:
        data = tomllib.loads(text)
        lines = _pylock(data) if "lock-version" in data else _uv_lock(data["package"])
        return list(lines), str(data.get("requires-python", ""))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"it is not a valid uv.lock or pylock.toml ({error})") from None


def _pylock(data: Table) -> Iterator[str]:
    from packaging.markers import Marker

    chosen = {"extras": frozenset[str](), "dependency_groups": frozenset(data.get("default-groups", ()))}
    for package in data["packages"]:
        marker = package.get("marker")
        if marker and ("extras" in marker or "dependency_groups" in marker):  # a requirement cannot say these
            if not Marker(marker).evaluate(chosen, "lock_file"):
                continue
            marker = None
        source = next((package[kind] for kind in ("vcs", "directory", "archive") if kind in package), None)
        url = source and source.get("url", "file:.")
        url = f"{source['type']}+{url}@{source['commit-id']}" if source and "commit-id" in source else url
        yield _line(package, url, marker)


def _uv_lock(packages: list[Table]) -> Iterator[str]:
    """What `uv sync` installs: all that the project and its dev group need, without the project's extras."""
    needed = {each["name"] for package in packages for each in _every_need(package)}
    roots = [each for each in packages if each["name"] not in needed or "." in each.get("source", {}).values()]
    ways: dict[int, dict[tuple[str, ...], list[frozenset[str]]]] = {}  # by a package's place and extras
    queue = [({"name": each["name"], "version": each.get("version")}, frozenset[str]()) for each in roots]
    for need, before in queue:
        marker, extras = need.get("marker", ""), tuple(need.get("extra", ()))
        way = before | {marker} if marker and "extra" not in marker else before  # the markers that must all hold
        for place, package in enumerate(packages):
            if package["name"] == need["name"] and need.get("version") in (None, package.get("version")):
                known = ways.setdefault(place, {}).setdefault(extras, [])
                if len(known) >= _MOST_WAYS:
                    way = frozenset()
                if not any(each <= way for each in known):
                    known.append(way)
                    queue += [(each, way) for each in _needs(package, extras)]
    for place, by_extras in sorted(ways.items()):
        source, every = packages[place].get("source", {}), [way for known in by_extras.values() for way in known]
        url = "git+" + re.sub(r"(\?.*)?#", "@", source["git"]) if "git" in source else source.get("url", "file:.")
        reached = _joined("or", [_joined("and", way) for way in every]) if all(every) else ""
        marker = _joined("and", [reached, _joined("or", packages[place].get("resolution-markers", ()))])
        yield _line(packages[place], url if source and "registry" not in source else None, marker)


def _joined(word: str, markers: Iterable[str]) -> str:
    return f" {word} ".join(f"({marker})" for marker in sorted(set(markers)) if marker)


def _needs(package: Table, extras: Iterable[str]) -> list[Table]:
    optional = [need for extra in extras for need in package.get("optional-dependencies", {}).get(extra, [])]
    return [*package.get("dependencies", []), *package.get("dev-dependencies", {}).get("dev", []), *optional]


def _every_need(package: Table) -> Iterator[Table]:
    yield from package.get("dependencies", [])
    for kind in ("optional-dependencies", "dev-dependencies"):
        yield from (need for group in package.get(kind, {}).values() for need in group)


def _line(package: Table, url: str | None, marker: str | None) -> str:
    target = f" @ {url}" if url else f"=={package['version']}"
    return f"{package['name']}{target}" + (f" ; {marker}" if marker else "")
