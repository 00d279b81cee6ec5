"""Tries programs, settings and platforms until the bug shows, and keeps that version of the draft."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.trial.candidates import looser_settings, programs_to_try, with_any_patch_release
from reproof.commands.new.trial.learning import with_a_learned_signature
from reproof.commands.new.trial.mending import importable, run_and_mend
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.errors import UsageError
from reproof.repro.values import HOST


def settle_file(runner: DraftRunner, written: str, report: BugReport) -> TriedDraft:
    """Replace the file, which has the source `written`, with the best try. The result is that of the new file."""
    path = runner.path
    best = _best_try(runner, report)
    report = best.report if best else report
    if best and best.has_reproduced:
        if not _is_only_an_illustration(runner, report):
            _replace_source(path, written, best.result.repro.source)
            return best
        note = f"the code prints the same without {report.package}, so no fix would show: make it call the package"
        report = replace(report, signatures=()).without_notes_on(Topic.SIGNATURE).with_notes(Topic.SIGNATURE, note)
    # The bug was never seen, so the file stays a draft, and the judge says what that is worth.
    source = runner.draft_source(report)
    _replace_source(path, written, source)
    return TriedDraft(report, runner.run_file(source))


def _best_try(runner: DraftRunner, report: BugReport) -> TriedDraft | None:
    """One that reproduces, or else the first. None where no code could be run."""
    if not report.program.parses:
        return None
    first = None
    for tried in _tries(runner, report):
        if tried.has_reproduced:
            return _without_the_reporters_platform(runner, tried)
        first = first or tried
        if not report.can_be_recognised:
            break
    if first and _may_need_windows(first):
        under_wine = with_a_learned_signature(runner, runner.run(replace(first.report, needs_platform=True)))
        if under_wine.has_reproduced or under_wine.result.has_passed:
            return under_wine
    return first


def _tries(runner: DraftRunner, report: BugReport) -> Iterator[TriedDraft]:
    """Every program in the first setting that works, and then the best program in each looser one."""
    programs = programs_to_try(report)
    for setting in _working_settings(runner, report):
        for program in programs:
            yield _try(runner, setting, program)
        programs = programs[:1]


def _working_settings(runner: DraftRunner, report: BugReport) -> Iterator[BugReport]:
    """Those in which the packages can be imported, starting with the reporter's own."""
    setting = importable(runner, report)
    any_patch_release = with_any_patch_release(report, runner.flags)
    if setting is None and any_patch_release:
        setting = importable(runner, any_patch_release)
    if setting:
        yield setting
    for looser in looser_settings(report, runner.flags):
        if setting := importable(runner, looser):
            yield setting


def _try(runner: DraftRunner, setting: BugReport, program: Program) -> TriedDraft:
    return with_a_learned_signature(runner, run_and_mend(runner, setting.with_program(program)))


def _without_the_reporters_platform(runner: DraftRunner, tried: TriedDraft) -> TriedDraft:
    """The bug showed here, so it does not need another platform."""
    report = tried.report
    if report.platform in (None, HOST) or report.needs_platform is False or tried.result.platform != HOST:
        return tried
    note = f"it was reported on {report.platform}, and shows on {HOST} too"
    again = runner.run(replace(report, needs_platform=False).with_notes(Topic.PLATFORM, note))
    return again if again.has_reproduced else tried


def _is_only_an_illustration(runner: DraftRunner, report: BugReport) -> bool:
    """Whether the wrong output shows with the package blocked. Some reporters redo its arithmetic by hand."""
    if not report.takes_its_signature_from_the_program or report.own_dependency is None:
        return False
    module = report.own_dependency.module
    if module in report.program.whole_source:
        return False
    blocking = report.program.with_opening([f"import sys; sys.modules[{module!r}] = None"])
    return runner.run(replace(report, program=blocking)).has_reproduced


def _may_need_windows(tried: TriedDraft) -> bool:
    """Whether a report from Windows passed here, and a run under Wine could tell more."""
    report = tried.report
    if report.platform != "windows" or report.platform == HOST or report.needs_platform is not None:
        return False
    return tried.result.has_passed and report.can_be_recognised and not tried.result.overrides.interpreter


def _replace_source(path: Path, written: str, source: str) -> None:
    if not path.is_file() or path.read_bytes() != written.encode():
        raise UsageError(f"{path}: was edited while it was tried, and is left as it is; run `reproof run {path.stem}`")
    path.write_text(source, "utf-8", newline="\n")
