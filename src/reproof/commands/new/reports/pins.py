"""Decides which packages a failure involves, and which version of each the reporter had."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reproof.commands.new.reports import names
from reproof.commands.new.reports.mentions import Mention
from reproof.commands.new.reports.origins import Kind, Origin
from reproof.commands.new.reports.versions import Statement, Versions, Weight, agree
from reproof.repro.requirements import normalise, public

_MOST = 40  # dependencies
_NOT_PACKAGES = {"python", "cuda", "cudnn", "gcc", "pip", "conda"}


@dataclass(frozen=True)
class Dependency:
    name: str
    module: str
    version: str | None = None
    good: str | None = None  # the version that is said to work
    range: str = ""  # in the place of a version

    def __str__(self) -> str:
        return f"{self.name}=={self.version}" if self.version else self.name + self.range


def is_package(module: str, versions: Versions) -> bool:
    """Whether the name is well known, or the report gives it a version."""
    return module in (names.known_module(module), versions.own) or (
        module not in _NOT_PACKAGES and bool(_statements(module, versions))
    )


def find_dependencies(
    failure: Mention | None, stack: Sequence[Origin], imports: Sequence[str], versions: Versions, package: str | None
) -> tuple[list[Dependency], list[str]]:
    """`stack` has the frames of the whole chain, the failure's own last. The package nearest the failure is first."""
    installed = {each.module for each in stack if each.kind is Kind.INSTALLED}
    trees = {each.module for each in stack if each.kind is Kind.TREE}
    seen = [each.module for each in reversed(stack) if each.module]
    named = [module for module in _named_by(failure, stack) if is_package(module, versions)]
    missing = re.match(r"No module named '?(\w+)(?![\w.])", failure.message[0]) if failure and failure.message else None
    ignored = {*sys.stdlib_module_names, *names.RUNNERS, missing[1] if missing else ""}  # installing it hides the bug
    involved = [
        module
        for module in dict.fromkeys([*seen, *named, *imports, *filter(None, [versions.own])])
        if module not in ignored
    ]

    notes: list[str] = []
    modules = [module for module in involved if module in installed or is_package(module, versions)]
    if unknown := [module for module in involved if module not in modules and module in trees]:
        notes.append(f"{_listing(unknown)} ran from a source tree of no stated version: add it to dependencies")
    if unknown := [module for module in involved if module not in modules and module not in trees]:
        notes.append(f"the code imports {_listing(unknown)}, which the report does not list: add it if it is a package")
    if not modules and not imports and (modules := _singled_out(versions)):
        notes.append("no frame or import shows which packages are involved, so those that the report names are used")
    if names.BUILT_ON_NUMPY & set(modules) and _statements("numpy", versions):
        modules.append("numpy")

    modules += _frameworks(modules, versions) + _changed(versions)

    chosen: dict[str, Dependency] = {}
    for module in list(dict.fromkeys(modules))[:_MOST]:
        dependency = _dependency(module, versions, notes)
        if package and module == versions.own:
            dependency = replace(dependency, name=package)
        if re.fullmatch(r"[a-z0-9]+(?:-[a-z0-9]+)*", dependency.name):
            chosen.setdefault(dependency.name, dependency)
    if not chosen:
        notes.append("found no package that the failure involves: fill in dependencies")
    return list(chosen.values()), list(dict.fromkeys(notes))


def _named_by(failure: Mention | None, stack: Sequence[Origin]) -> list[str]:
    """Modules that have no frame, as compiled ones do not, but that the exception or its last line names."""
    if failure is None:
        return []
    said = " ".join(failure.message)[:500]
    quoted = re.findall(r"(?:module|from|named) '(\w+)|-packages[/\\]+(\w+)", said)
    dotted = re.findall(r"(?<![\w./\\])([A-Za-z]\w+)\.[A-Za-z_]", f"{said} {stack[-1].frame.source if stack else ''}")
    known = [module for word in dotted if (module := names.known_module(word))]
    return [*failure.name.split(".")[:-1][:1], *(one or other for one, other in quoted), *known]


def _frameworks(modules: Sequence[str], versions: Versions) -> list[str]:
    """Stated ones that a library may be built on. A long package list has many that nothing here uses."""
    libraries = [each for each in modules if each not in {*names.BUILT_ON_NUMPY, *names.FRAMEWORKS, "numpy", "PIL"}]
    stated = [each for each in names.FRAMEWORKS if _dependency(each, versions, []).version] if libraries else []
    in_name = [each for each in stated if any(each in library for library in libraries)]
    is_meant = len(versions.names) < _MOST or names.BUILT_ON_A_FRAMEWORK & set(libraries)
    return in_name or (stated[:1] if is_meant and not set(names.FRAMEWORKS) & set(modules) else [])


def _changed(versions: Versions) -> list[str]:
    """What differs between a good and a bad list of packages. Any of it may be the cause."""
    listed = [name for name in versions.names[:200] if versions.is_requirement(name) or names.known_module(name)]
    found = [_dependency(names.module_of(name), versions, []) for name in listed if name not in _NOT_PACKAGES]
    return [each.module for each in found if each.version and each.good]


def _singled_out(versions: Versions) -> list[str]:
    """For a report with no frames or imports: up to four packages that it names. Long lists are ignored."""
    stated = [name for name in versions.names if names.known_module(name) or versions.is_requirement(name)]
    stated = [name for name in stated if name not in _NOT_PACKAGES]
    if len(stated) > 4:
        stated = [name for name in stated[:200] if any(each.weight is Weight.PROSE for each in versions.of([name]))]
    return [names.known_module(name) or name for name in stated[:4]]


def _statements(module: str, versions: Versions) -> list[Statement]:
    listed = [each for each in versions.of(names.lookalikes(module)) if each.weight >= Weight.FIELD]
    return versions.of(names.spellings(module)) or listed


def _dependency(module: str, versions: Versions, notes: list[str]) -> Dependency:
    statements = _statements(module, versions)
    failing = [each for each in statements if each.weight > Weight.ASIDE]
    real = {*names.distributions(module), *names.lookalikes(module)}
    agreeing = [each for each in failing if agree(each.version, failing[0].version)]
    name = next((each.name for each in (*agreeing, *statements) if each.name in real), names.distributions(module)[0])
    working = (public(each.version) for each in statements if each.works)
    good = next((each for each in working if not failing or not agree(each, failing[0].version)), None)
    if not failing:
        return Dependency(name, module, None, good)
    version = max((each.version for each in agreeing), key=lambda version: public(version).count("."))
    dissent = [each for each in failing if not agree(each.version, version)]
    if others := list(dict.fromkeys(each.version for each in dissent if each.weight == dissent[0].weight)):
        notes.append(f"the report gives {name} as both {version} and {_listing(others)}; {public(version)} is pinned")
    if "+" in version:
        notes.append(f"the reporter's {name} is the build {version}; {public(version)} is pinned")
    return Dependency(name, module, public(version), good)


def suspect(dependencies: Sequence[Dependency], stack: Sequence[Origin], issue: str | None) -> str | None:
    """The package that the bug seems to be in: the issue's own, or the one that raised, or the only one."""
    by_module = {each.module: each.name for each in dependencies}
    for project in (issue or "").split("/")[4:5]:
        for each in dependencies:
            if normalise(project) in names.spellings(each.module):
                return each.name
    for origin in reversed(stack):
        if origin.module and origin.module not in names.RUNNERS:
            return by_module.get(origin.module)
    return dependencies[0].name if len(dependencies) == 1 else None


def _listing(items: Sequence[str]) -> str:
    return ", ".join(item[:80] for item in items[:8]) + " and more" * (len(items) > 8)
