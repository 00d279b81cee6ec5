"""What uv.lock and pylock.toml install, in the lines of a requirements file."""

import tomllib
from collections.abc import Iterator
from typing import Any

Table = dict[str, Any]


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
        url = source and f"{source.get('type', '')}+{source.get('url', 'file:.')}".lstrip("+")
        yield _line(package, url, marker)


def _uv_lock(packages: list[Table]) -> Iterator[str]:
    """What `uv sync` installs: all that the project and its dev group need, without the project's extras."""
    needed = {each["name"] for package in packages for each in _every_need(package)}
    roots = [each for each in packages if each["name"] not in needed or "." in each.get("source", {}).values()]
    markers: dict[int, set[str]] = {}  # by a package's place: those of the needs that lead to it
    queue = [({"name": each["name"], "version": each.get("version")}, "") for each in roots]
    for need, inherited in queue:
        marker = need.get("marker", "") if "extra" not in need.get("marker", "") else ""
        for place, package in enumerate(packages):
            if package["name"] == need["name"] and need.get("version") in (None, package.get("version")):
                markers.setdefault(place, set()).add(marker or inherited)
                own = [*package.get("dependencies", []), *package.get("dev-dependencies", {}).get("dev", [])]
                for extra in need.get("extra", []):
                    own += package.get("optional-dependencies", {}).get(extra, [])
                queue += [step for each in own if (step := (each, marker or inherited)) not in queue]
    for place, alternatives in sorted(markers.items()):
        source = packages[place].get("source", {})
        url = f"git+{source['git']}" if "git" in source else source.get("url", "file:.")
        conditions = [packages[place].get("resolution-markers"), None if "" in alternatives else sorted(alternatives)]
        marker = " and ".join(f"({' or '.join(f'({one})' for one in each)})" for each in conditions if each)
        yield _line(packages[place], url if source and "registry" not in source else None, marker)


def _every_need(package: Table) -> Iterator[Table]:
    yield from package.get("dependencies", [])
    for kind in ("optional-dependencies", "dev-dependencies"):
        yield from (need for group in package.get(kind, {}).values() for need in group)


def _line(package: Table, url: str | None, marker: str | None) -> str:
    target = f" @ {url}" if url else f"=={package['version']}"
    return f"{package['name']}{target}" + (f" ; {marker}" if marker else "")
