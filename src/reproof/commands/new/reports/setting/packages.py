"""Decides which packages a failure involves. The rest of a reporter's list is left out."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reproof.commands.new.reports import names
from reproof.commands.new.reports.failures.homes import Home, PlacedFrame
from reproof.commands.new.reports.failures.reported import ReportedFailure
from reproof.commands.new.reports.setting.pins import (
    Dependency,
    candidates_for,
    claims_on,
    dependency_for,
    is_package,
    listing,
    notes_on_the_pin,
)
from reproof.commands.new.reports.setting.version_forms import Reliability
from reproof.commands.new.reports.setting.versions import NOT_PACKAGES, StatedVersions
from reproof.repro.requirements import normalise

_MOST_DEPENDENCIES = 40
_LONG_LIST = 40  # names with a version, from which a report is taken to have the whole of `pip list`
_MOST_NAMES = 200  # that are looked at
_MOST_GUESSED = 4
_VALID_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_MODULE_IN_A_MESSAGE = re.compile(r"(?:module|from|named) '(\w+)|-packages[/\\]+(\w+)")
_BEFORE_A_DOT = re.compile(r"(?<![\w./\\])([A-Za-z]\w+)\.[A-Za-z_]")


@dataclass(frozen=True)
class PackageClues:
    failure: ReportedFailure | None
    stack: Sequence[PlacedFrame]  # of the whole chain, with the failure's own frames last
    imports: Sequence[str]


def find_dependencies(
    clues: PackageClues, versions: StatedVersions, package: str | None
) -> tuple[list[Dependency], list[str]]:
    """The package that is nearest to the failure comes first. `package` is the project that the report was sent to."""
    involved = _involved_modules(clues, versions)
    installed = _modules_in(clues.stack, Home.INSTALLED)
    modules = [module for module in involved if module in installed or is_package(module, versions)]
    notes = _notes_on_unknown([module for module in involved if module not in modules], clues.stack)
    if not modules and not clues.imports:
        modules = _singled_out(versions)
        if modules:
            notes.append(
                "no frame or import shows which packages are involved, so those that the report names are used"
            )
    modules = _with_underlying(modules, versions) + _changed_between_lists(versions)

    by_name: dict[str, Dependency] = {}
    for module in list(dict.fromkeys(modules))[:_MOST_DEPENDENCIES]:
        dependency = replace(dependency_for(module, versions), candidates=candidates_for(module, versions))
        notes += notes_on_the_pin(module, versions)
        if package and module == versions.own_module:
            dependency = replace(dependency, name=package)
        if _VALID_NAME.fullmatch(dependency.name):
            by_name.setdefault(dependency.name, dependency)
    if not by_name:
        notes.append("found no package that the failure involves: fill in dependencies")
    return list(by_name.values()), list(dict.fromkeys(notes))


def suspect(dependencies: Sequence[Dependency], stack: Sequence[PlacedFrame], issue: str | None) -> str | None:
    """The package that the bug seems to be in: the issue's own, or the one that raised, or the only one."""
    if issue:
        repository = normalise(issue.split("/")[4])  # https://HOST/OWNER/REPOSITORY/issues/1
        for dependency in dependencies:
            if repository in names.spellings(dependency.module):
                return dependency.name
    name_by_module = {dependency.module: dependency.name for dependency in dependencies}
    of_packages = [placed for placed in stack if placed.module and placed.module not in names.RUNNERS]
    # A library that still uses `np.int` has the bug, although NumPy raises the error.
    at_fault = [placed for placed in of_packages if not placed.frame.looks_up_a_name] or of_packages
    if at_fault:
        return name_by_module.get(at_fault[-1].module)
    return dependencies[0].name if len(dependencies) == 1 else None


def _involved_modules(clues: PackageClues, versions: StatedVersions) -> list[str]:
    modules = [placed.module for placed in reversed(clues.stack) if placed.module]
    ignored = {*sys.stdlib_module_names, *names.RUNNERS}
    if clues.failure:
        modules += [module for module in _named_by(clues.failure, clues.stack) if is_package(module, versions)]
        if clues.failure.missing_package:
            ignored.add(clues.failure.missing_package)  # installing it would hide the bug
    modules += clues.imports
    if versions.own_module:
        modules.append(versions.own_module)
    return [module for module in dict.fromkeys(modules) if module not in ignored]


def _named_by(failure: ReportedFailure, stack: Sequence[PlacedFrame]) -> list[str]:
    """The modules that the exception or its last line names. A compiled module has no frame."""
    modules = []
    if "." in failure.name:
        modules.append(failure.name.partition(".")[0])
    message = " ".join(failure.message)[:500]
    modules += [quoted or in_a_path for quoted, in_a_path in _MODULE_IN_A_MESSAGE.findall(message)]
    last_line = stack[-1].frame.source if stack else ""
    modules += filter(None, map(names.known_module, _BEFORE_A_DOT.findall(f"{message} {last_line}")))
    return modules


def _modules_in(stack: Sequence[PlacedFrame], home: Home) -> set[str]:
    return {placed.module for placed in stack if placed.home is home}


def _notes_on_unknown(modules: list[str], stack: Sequence[PlacedFrame]) -> list[str]:
    trees = _modules_in(stack, Home.SOURCE_TREE)
    notes = []
    if from_a_tree := [module for module in modules if module in trees]:
        notes.append(f"{listing(from_a_tree)} ran from a source tree of no stated version: add it to dependencies")
    if imported := [module for module in modules if module not in trees]:
        notes.append(f"the code imports {listing(imported)}, which the report does not list: add it if it is a package")
    return notes


def _singled_out(versions: StatedVersions) -> list[str]:
    """For a report with no frames or imports: the few packages that it names. Of many, those that its prose names."""
    packages = _stated_packages(versions.names, versions)
    if len(packages) > _MOST_GUESSED:
        packages = [name for name in packages[:_MOST_NAMES] if _is_named_in_prose(name, versions)]
    return [names.known_module(name) or name for name in packages[:_MOST_GUESSED]]


def _stated_packages(stated_names: list[str], versions: StatedVersions) -> list[str]:
    packages = [name for name in stated_names if names.known_module(name) or versions.is_requirement(name)]
    return [name for name in packages if name not in NOT_PACKAGES]


def _is_named_in_prose(name: str, versions: StatedVersions) -> bool:
    return any(claim.reliability is Reliability.PROSE for claim in versions.claims([name]))


def _with_underlying(modules: list[str], versions: StatedVersions) -> list[str]:
    """With NumPy and a framework, if these modules are built on them and the report states their versions."""
    if not names.BUILT_ON_NUMPY.isdisjoint(modules) and claims_on("numpy", versions):
        modules = [*modules, "numpy"]
    return modules + _frameworks_under(modules, versions)


def _frameworks_under(modules: list[str], versions: StatedVersions) -> list[str]:
    libraries = set(modules) - names.BUILT_ON_NUMPY - {*names.FRAMEWORKS, "numpy", "PIL"}
    if not libraries:
        return []
    stated = [framework for framework in names.FRAMEWORKS if dependency_for(framework, versions).version]
    namesakes = [framework for framework in stated if any(framework in library for library in libraries)]
    if namesakes:  # as torchmetrics is built on torch
        return namesakes
    if not set(modules).isdisjoint(names.FRAMEWORKS):
        return []
    # A long list has many packages that nothing here uses.
    is_meant = len(versions.names) < _LONG_LIST or libraries & names.BUILT_ON_A_FRAMEWORK
    return stated[:1] if is_meant else []


def _changed_between_lists(versions: StatedVersions) -> list[str]:
    """What differs between a good and a bad list of packages. Any of it may be the cause."""
    packages = _stated_packages(versions.names[:_MOST_NAMES], versions)
    dependencies = [dependency_for(names.module_of(name), versions) for name in packages]
    return [dependency.module for dependency in dependencies if dependency.version and dependency.good_version]
