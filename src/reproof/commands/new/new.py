"""From a pasted bug report to a repro with its header filled in. Nothing is run unless the caller asks.

The work has two halves, `prepare` and `finish`, so that the user can see the code before it is tried.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from reproof.commands.new.checking import checked, to_look_up
from reproof.commands.new.drafting import source_of
from reproof.commands.new.flags import beyond_the_header, check_flags, header_keys, is_isolated, with_flags
from reproof.commands.new.needs import Need, needs_of
from reproof.commands.new.project import read_for_this_project
from reproof.commands.new.report_text import ReportSource, text_of
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new_file import create, path_for
from reproof.environments.context import Context
from reproof.environments.python.interpreters import OLDEST
from reproof.execution.result import RunResult
from reproof.progress import Progress, quiet
from reproof.repro.overrides import Overrides

_MOST_NAMES_IN_A_NOTE = 6


@dataclass(frozen=True)
class PendingRepro:
    """A repro that is not yet written."""

    path: Path
    report: BugReport
    flags: Overrides


@dataclass(frozen=True, kw_only=True)
class NewRepro:
    path: Path
    report: BugReport
    overrides: Overrides  # those that the header cannot hold, which each later command needs again
    is_isolated: bool
    run: RunResult | None = None  # of the file as it was written, where it was tried
    ran_out_of_time: bool = False  # the deadline ended the trial

    @property
    def needs(self) -> tuple[Need, ...]:
        """What to ask the reporter for."""
        return needs_of(self.report, self.run)


def new(
    name: str,
    report: ReportSource = None,
    offline: bool = False,
    *,
    overrides: Overrides | None = None,
    run: bool = False,
    deadline: float | None = None,
    progress: Progress = quiet,
) -> NewRepro:
    """Write repros/NAME.py. `report` is the report's text, its file, or a stream of it. `offline` asks no index.

    `run` tries the report's code without asking first. It is isolated, unless the overrides have `isolated=False`.
    At `deadline`, a moment of `time.monotonic`, the trial ends and the best draft so far is kept.
    """
    pending = prepare(name, report, overrides or Overrides(), offline=offline, progress=progress)
    return finish(pending, run=run, progress=progress, deadline=deadline)


def prepare(name: str, source: ReportSource, flags: Overrides, *, offline: bool, progress: Progress) -> PendingRepro:
    path = path_for(name)
    check_flags(flags)
    text = text_of(source)
    progress("reading the report")
    if text.strip():
        report = read_for_this_project(text, flags.package)
    else:
        report = BugReport(has_text=False).with_notes(Topic.TEXT, "there is no report, so the header is left open")
    report = with_flags(report, flags)
    if report.python and not flags.python and Version(report.python) < Version(f"3.{OLDEST}"):
        report = report.without_python(f"Reproof runs repros on 3.{OLDEST} and up")
    if report.pinned and offline:
        report = report.with_notes(Topic.PINS, "the pins were not checked against the index")
    elif to_look_up(report) and not offline:
        progress("looking for the pinned versions on the index")
        report = checked(report, keeps_python=bool(flags.python))
    return PendingRepro(path, _with_a_note_on_unpinned(report), flags)


def finish(
    pending: PendingRepro,
    *,
    run: bool,
    progress: Progress,
    deadline: float | None = None,
    context: Context | None = None,
) -> NewRepro:
    """The file is written before it is tried, so that it is there after Ctrl-C too.

    With the caller's `context`, the trial's downloads count towards one limit with the caller's own.
    """
    flags = pending.flags
    untried = _as_untried(pending.report)
    source = source_of(untried, header_keys(flags))
    create(pending.path, source)
    written = NewRepro(
        path=pending.path, report=untried, overrides=beyond_the_header(flags), is_isolated=is_isolated(flags)
    )
    if not run:
        return written

    from reproof.commands.new.trial.runner import DraftRunner  # only a trial needs these
    from reproof.commands.new.trial.settling import settle_file

    runner = DraftRunner(pending.path, flags, context or Context.default(progress), deadline)
    tried = settle_file(runner, source, pending.report)
    return replace(written, report=tried.report, run=tried.result, ran_out_of_time=runner.ran_out_of_time)


def _with_a_note_on_unpinned(report: BugReport) -> BugReport:
    unpinned = [dependency for dependency in report.dependencies if not dependency.version and not dependency.range]
    if not unpinned:
        return report
    listed = ", ".join(dependency.name[:80] for dependency in unpinned)
    return report.with_last_notes(Topic.PINS, f"left unpinned, since the report gives no failing version: {listed}")


def _as_untried(report: BugReport) -> BugReport:
    """Only a run can tell where a package keeps a name. Without one, what the code calls is taken from its top."""
    program = report.program
    if not program.parses:
        return report
    notes = ["the body is the reporter's code, and has not been run: read it first"]
    if not program.has_star_import:
        called = [name for name in program.undefined if re.search(rf"(?<![\w.]){name}\(", program.source)]
        if called and report.own_dependency:
            module = report.own_dependency.module
            program = program.with_opening([f"from {module} import {', '.join(called)}"])
            notes.append(f"the code never imports {_first_names(called)}; {module} is a guess, which --run would check")
        if program.undefined:
            notes.append(f"the code never defines {_first_names(list(program.undefined))}")
    return replace(report, program=program).with_last_notes(Topic.CODE, *notes)


def _first_names(names: list[str]) -> str:
    return ", ".join(name[:40] for name in names[:_MOST_NAMES_IN_A_NOTE])
