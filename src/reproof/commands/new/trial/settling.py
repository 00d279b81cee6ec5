"""Tries programs, releases, settings and platforms until the bug shows, and keeps that version of the draft."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reproof.commands.new.reports.code.program import Program
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.trial.candidates import looser_settings, programs_to_try, with_any_patch_release
from reproof.commands.new.trial.devices import on_the_cpu
from reproof.commands.new.trial.guesses import without_a_baseless_guess
from reproof.commands.new.trial.learning import with_a_learned_signature
from reproof.commands.new.trial.mending import importable, run_and_mend
from reproof.commands.new.trial.refining import refined
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.commands.new.trial.searching import ReleaseSearch
from reproof.commands.new.trial.two_outputs import with_the_outputs_exchanged
from reproof.errors import UsageError
from reproof.repro.values import HOST
from reproof.search.failing_side import without_a_failing_side


def settle_file(runner: DraftRunner, written: str, report: BugReport) -> TriedDraft:
    """Replace the file, which has the source `written`, with the best try. The result is that of the new file."""
    best = _best_try(runner, report)
    if best and best.has_reproduced:
        best = without_a_baseless_guess(runner, best, report)
    report = best.report if best else report
    if best and best.has_reproduced:
        is_of_the_package = _needs_the_package(runner, report)
        if is_of_the_package:
            best = refined(runner, best)
            _replace_source(runner.path, written, best.result.repro.source)
            return best
        if is_of_the_package is False:
            report = _without_its_signature(report)
    # The bug was never seen, so the file stays a draft, and the judge says what that is worth.
    source = runner.draft_source(report)
    _replace_source(runner.path, written, source)
    if runner.ran_out_of_time and best and not best.has_reproduced:
        return TriedDraft(report, without_a_failing_side(best.result))
    return TriedDraft(report, runner.run_file(source))


def _best_try(runner: DraftRunner, report: BugReport) -> TriedDraft | None:
    """One that reproduces, or else the first. None where no code could be run."""
    if not report.program.parses:
        return None
    search = ReleaseSearch(runner)
    first = None
    for tried in _tries(runner, report, search):
        if tried.has_reproduced:
            return tried
        first = first or tried
        if not report.can_be_recognised:
            return first
    best = _under_wine(runner, first) if first else None
    if best and best.has_reproduced:
        return best
    if found := search.among_the_rest(report, first):
        return found
    best = best or first
    return best._replace(report=search.with_its_notes(best.report)) if best else None


def _tries(runner: DraftRunner, report: BugReport, search: ReleaseSearch) -> Iterator[TriedDraft]:
    """Every program in the first setting that works, and the best one in each other.

    Another likely release goes before a looser setting, since a misread version is the commoner fault.
    """
    programs = programs_to_try(report)
    if setting := _stated_setting(runner, report):
        first = _try(runner, setting, programs[0])
        yield first
        yield from (_try(runner, setting, program) for program in programs[1:])
        yield from with_the_outputs_exchanged(runner, setting)
        if as_listed := search.among_the_listed(first):
            yield as_listed
        programs = programs[:1]
    yield from search.among_the_likely(report, programs)
    for looser in looser_settings(report, runner.flags):
        if setting := importable(runner, looser):
            yield from (_try(runner, setting, program) for program in programs)
            programs = programs[:1]


def _stated_setting(runner: DraftRunner, report: BugReport) -> BugReport | None:
    """None where the packages cannot be imported in it."""
    setting = importable(runner, report)
    any_patch_release = with_any_patch_release(report, runner.flags, "it could not be set up here")
    if setting is None and any_patch_release:
        return importable(runner, any_patch_release)
    return setting


def _try(runner: DraftRunner, setting: BugReport, program: Program) -> TriedDraft:
    tried = run_and_mend(runner, setting.with_program(program))
    return on_the_cpu(runner, tried) or with_a_learned_signature(runner, tried)


def _needs_the_package(runner: DraftRunner, report: BugReport) -> bool | None:
    """False where the wrong output shows with the package blocked. Some reporters redo its arithmetic by hand.

    None where the time is up before that is known.
    """
    if not report.takes_its_signature_from_the_program or report.own_dependency is None:
        return True
    module = report.own_dependency.module
    if module in report.program.whole_source:
        return True
    blocking = report.program.with_opening([f"import sys; sys.modules[{module!r}] = None"])
    blocked = runner.run(replace(report, program=blocking))
    return None if runner.ran_out_of_time else not blocked.has_reproduced


def _without_its_signature(report: BugReport) -> BugReport:
    note = f"the code prints the same without {report.package}, so no fix would show: make it call the package"
    return replace(report, signatures=()).without_notes_on(Topic.SIGNATURE).with_notes(Topic.SIGNATURE, note)


def _under_wine(runner: DraftRunner, tried: TriedDraft) -> TriedDraft | None:
    """For a report from Windows that passed here. None where Wine tells no more."""
    report = tried.report
    if report.platform != "windows" or report.platform == HOST or report.needs_platform is not None:
        return None
    if not tried.result.has_passed or tried.result.overrides.interpreter:
        return None
    again = with_a_learned_signature(runner, runner.run(replace(report, needs_platform=True)))
    return again if again.has_reproduced or again.result.has_passed else None


def _replace_source(path: Path, written: str, source: str) -> None:
    if not path.is_file() or path.read_bytes() != written.encode():
        raise UsageError(f"{path}: was edited while it was tried, and is left as it is; run `reproof run {path.stem}`")
    path.write_text(source, "utf-8", newline="\n")
