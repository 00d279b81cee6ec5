"""[tool.poetry], in the standard's terms."""

import re
from dataclasses import replace
from typing import Any

from reproof.repro.projects.files import Table, parse_all, table_at
from reproof.repro.projects.values import Project, Requirements
from reproof.repro.requirements import name_of, normalise

_OTHER_PLACES = {"git", "path", "url", "source"}
_LIMIT = re.compile(r"(\^|~=?|[<>!=]=?|)\s*(\d[\w.*+!-]*)")


def with_poetrys_table(project: Project, table: Table) -> Project:
    """What [project] says goes first."""
    main = dict(table.get("dependencies", {}))
    python = _specifiers(main.pop("python", ""))
    groups = {name: group.get("dependencies", {}) for name, group in table_at(table, "group").items()}
    groups["dev"] = {**groups.get("dev", {}), **table.get("dev-dependencies", {})}
    required = {name: entry for name, entry in main.items() if not any(way.get("optional") for way in _ways(entry))}
    extras = {normalise(extra): _of_an_extra(names, main) for extra, names in table_at(table, "extras").items()}
    scripts = {name: call for name, call in table_at(table, "scripts").items() if isinstance(call, str)}
    entry_points = {**table_at(table, "plugins"), "console_scripts": scripts}
    if any(project.entry_points.values()):
        entry_points = dict(project.entry_points)
    name = project.name or normalise(table.get("name", ""))
    folders = [package["from"] for package in table.get("packages", ()) if "from" in package]
    read_groups = {normalise(group): _requirements(entries) for group, entries in groups.items()}
    elsewhere = [name for entries in (main, *groups.values()) for name in _from_other_places(entries)]
    return replace(
        project,
        name=name,
        version=str(table.get("version", project.version)),
        python=project.python or python,
        dependencies=project.dependencies or _requirements(required),
        extras=project.extras or extras,
        groups=read_groups,
        entry_points=entry_points,
        source_folders=tuple(folders),
        elsewhere=tuple(elsewhere),
        hides_dependencies=False,
    )


def _of_an_extra(names: list[str], main: Table) -> Requirements:
    wanted = set(map(normalise, names))
    return tuple(requirement for requirement in _requirements(main) if name_of(requirement) in wanted)


def _requirements(entries: Table) -> Requirements:
    return parse_all(_requirement(name, way) for name, entry in entries.items() for way in _ways(entry))


def _ways(entry: Any) -> list[Table]:
    """An entry is a version, a table, or a list of tables for several Pythons or platforms."""
    if isinstance(entry, str):
        return [{"version": entry}]
    return entry if isinstance(entry, list) else [entry]


def _from_other_places(entries: Table) -> list[str]:
    return [normalise(name) for name, entry in entries.items() if any(_OTHER_PLACES & set(way) for way in _ways(entry))]


def _requirement(name: str, way: Table) -> str:
    extras = f"[{','.join(way['extras'])}]" if way.get("extras") else ""
    markers = [f"python_full_version {sign} '{version}'" for sign, version in _limits(way.get("python", ""))]
    if "platform" in way:
        markers.append(f"sys_platform == '{way['platform']}'")
    if "markers" in way:
        markers.append(f"({way['markers']})")
    requirement = f"{name}{extras}{_specifiers(way.get('version', ''))}"
    return f"{requirement}; {' and '.join(markers)}" if markers else requirement


def _specifiers(constraint: str) -> str:
    return ",".join(sign + version for sign, version in _limits(constraint))


def _limits(constraint: str) -> list[tuple[str, str]]:
    """The standard has no "or", so of several ranges the last is taken."""
    limits = []
    for sign, version in _LIMIT.findall(constraint.rpartition("|")[2]):
        if sign in ("^", "~"):
            limits += [(">=", version), ("<", _end_of_range(sign, version))]
        else:
            limits.append(("==" if sign in ("", "=") else sign, version))
    return limits


def _end_of_range(sign: str, version: str) -> str:
    """2 for ^1.2, 0.3 for ^0.2.1, and 1.3 for ~1.2.3."""
    numbers = [int(number) for number in re.findall(r"(?:^|\.)(\d+)", version)]
    if sign == "~":
        place = min(1, len(numbers) - 1)
    else:
        place = next((index for index, number in enumerate(numbers) if number), len(numbers) - 1)
    return ".".join(map(str, [*numbers[:place], numbers[place] + 1]))
