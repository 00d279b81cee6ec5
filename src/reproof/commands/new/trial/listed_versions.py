"""Gives the reporter's versions to the packages that came into the environment as dependencies of others."""

from collections.abc import Callable
from dataclasses import replace

from reproof.commands.new.checking import release_of
from reproof.commands.new.reports import names
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.reports.setting.pins import Dependency, dependency_for, listing
from reproof.commands.new.reports.setting.versions import may_be_the_same
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.repro.requirements import minor_of, name_of
from reproof.repro.typed_requirements import read_requirements
from reproof.search.delta_debugging import find_group, smallest_cause

_MOST_PINS = 40
_MOST_GROUPS = 5  # that are tried where the reporter's versions cannot all be installed together

Attempt = Callable[[BugReport], TriedDraft]


def with_the_listed_versions(runner: DraftRunner, first: TriedDraft, attempt: Attempt) -> TriedDraft | None:
    """A try that reproduces, with as few of those versions as it needs. `first` had others, and did not."""
    reproduced: list[TriedDraft] = []

    def reproduces(pins: list[Dependency]) -> bool | None:
        tried = attempt(_with_pins(first.report, pins))
        if tried.has_reproduced:
            reproduced.append(tried)
        return tried.has_reproduced if tried.result.environment else None

    enough = find_group(_differing_pins(runner, first), reproduces, _MOST_GROUPS)
    if enough is None:
        return None
    smallest_cause(dict.fromkeys(enough, 1), lambda pins: bool(reproduces(pins)))
    return min(reproduced, key=lambda tried: len(tried.report.pinned))


def _differing_pins(runner: DraftRunner, first: TriedDraft) -> list[Dependency]:
    """Only for what is installed anyway, so a name in the report never brings in a stranger's package."""
    report = first.report
    chosen = {dependency.name for dependency in report.dependencies if dependency.version or dependency.is_the_users}
    chosen.update(map(name_of, read_requirements(runner.flags.requirements)))
    differing = []
    for name, installed in first.result.packages.items():
        stated = dependency_for(names.module_of(name), report.versions)
        if name in chosen or stated.name != name or stated.is_guessed or stated.module in names.RUNNERS:
            continue
        if stated.version and not may_be_the_same(stated.version, installed):
            differing.append(replace(stated, good_version=None))
    python = minor_of(first.result.python or "")
    return [pin for pin in differing[:_MOST_PINS] if _has_a_wheel(runner, pin, python)]


def _has_a_wheel(runner: DraftRunner, pin: Dependency, python: str) -> bool:
    release = release_of(pin.version or "", runner.releases_of(pin.name))
    return release is not None and python in release.pythons


def _with_pins(report: BugReport, pins: list[Dependency]) -> BugReport:
    by_name = {dependency.name: dependency for dependency in (*report.dependencies, *pins)}
    note = f"the bug showed only with the report's {listing(list(map(str, pins)))}"
    return replace(report, dependencies=tuple(by_name.values())).with_notes(Topic.PACKAGES, note)
