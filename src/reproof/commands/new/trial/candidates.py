"""The programs and the settings that a trial may run, each in the order in which they are tried."""

from collections.abc import Iterator
from dataclasses import replace

from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.display import as_in_a_window
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.guest.kinds.signature import hang_limit
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of
from reproof.repro.typed_requirements import read_requirements

_MOST_PROGRAMS = 8


def programs_to_try(report: BugReport) -> list[Program]:
    """All the code that may be run."""
    programs = [program for program in (report.program, *report.other_programs) if _may_show_the_bug(program, report)]
    programs = programs[:_MOST_PROGRAMS] or [report.program]
    # Our own lines may fail too, so they are tried only where the report says exactly how its code does.
    if report.has_a_specific_signature and report.program.parses and not report.program.shown:
        programs += as_in_a_window(programs[0], report.modules)
    return programs


def _may_show_the_bug(program: Program, report: BugReport) -> bool:
    """Only an exception or a crash is looked for in other blocks. Another block's output may well be right."""
    if not report.signatures:
        return report.says_it_raises and not program.is_control
    is_of_the_best_block = program.block_start == report.program.block_start
    if report.takes_its_signature_from_the_program:
        return is_of_the_best_block and program.shown is not None
    is_measured = any(signature.kind.concludes for signature in report.signatures)
    if is_measured or hang_limit(report.signatures):
        return is_of_the_best_block
    return True


def looser_settings(report: BugReport, flags: Overrides, also_kept: str | None = None) -> Iterator[BugReport]:
    """The report with less and less of the reporter's environment. What the user chose stays."""
    if flags.interpreter:
        return
    if report.python and not flags.python:
        report = report.without_python("with it, the packages did not work or the bug did not show")
        yield report
    if unpinned := _with_only_the_package_pinned(report, flags, also_kept):
        yield unpinned


def with_any_patch_release(report: BugReport, flags: Overrides, why: str) -> BugReport | None:
    """None unless it is the report that asks for a Python X.Y.Z."""
    if not report.python_release or flags.python or flags.interpreter:
        return None
    note = f"the report's Python {report.python_release} gives way to any {report.python}: {why}"
    return replace(report, python_release=None).with_notes(Topic.PYTHON, note)


def with_todays_dependencies(report: BugReport, flags: Overrides) -> BugReport | None:
    """Many bugs come from an old release beside a new dependency, of which the reporter gives no version."""
    if not report.pinned or flags.deps:
        return None
    note = "the bug showed with today's dependencies, and not with those of the pin's date: keep them with reproof lock"
    return replace(report, deps="latest").with_notes(Topic.PACKAGES, note)


def _with_only_the_package_pinned(report: BugReport, flags: Overrides, also_kept: str | None) -> BugReport | None:
    kept_names = {report.package, also_kept, *map(name_of, read_requirements(flags.requirements))}
    released = [pin for pin in report.pinned if pin.name not in kept_names]
    if not released or not report.package:
        return None
    dependencies = tuple(
        replace(dependency, version=None) if dependency in released else dependency
        for dependency in report.dependencies
    )
    note = f"left unpinned, since they did not work or the bug did not show with them: {', '.join(map(str, released))}"
    return replace(report, dependencies=dependencies).with_notes(Topic.PACKAGES, note)
