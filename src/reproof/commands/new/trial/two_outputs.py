"""For a report that shows one output under each of two releases: runs both, to see which is which."""

from collections.abc import Iterator
from dataclasses import replace

from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.trial.mending import run_and_mend
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft


def with_the_outputs_exchanged(runner: DraftRunner, report: BugReport) -> Iterator[TriedDraft]:
    """The labels may be misread. That is so if the bad release prints the right output, and the good one does not."""
    shown = report.program.shown
    if shown is None or _on_the_good_release(report) is None:
        return
    exchanged = replace(report.program, shown=replace(shown, wrong=shown.right, right=shown.wrong))
    note = "each release prints the output that seemed to be the other's, so the two are exchanged"
    tried = run_and_mend(runner, report.with_program(exchanged).with_notes(Topic.SIGNATURE, note))
    good = _on_the_good_release(tried.report)
    if tried.has_reproduced and good and runner.run(good).result.has_passed:
        yield tried


def without_a_false_good_release(runner: DraftRunner, tried: TriedDraft) -> BugReport | None:
    """None unless the release that is said to print the right output prints the wrong one too."""
    report = tried.report
    good = _on_the_good_release(report)
    if good is None or not runner.run(good).has_reproduced:
        return None
    said_to_work = ", ".join(filter(None, (dependency.good_requirement for dependency in report.dependencies)))
    dependencies = tuple(replace(dependency, good_version=None) for dependency in report.dependencies)
    note = f"{said_to_work} prints the wrong output too, although the report shows the right one for it"
    return replace(report, dependencies=dependencies).with_notes(Topic.PACKAGES, note)


def _on_the_good_release(report: BugReport) -> BugReport | None:
    """None where the report has no such pair of outputs."""
    shown = report.program.shown
    if shown is None or not shown.good_version or not report.takes_its_signature_from_the_program:
        return None
    good = report
    for dependency in report.dependencies:
        if dependency.good_version:
            good = good.with_pin(dependency.name, dependency.good_version)
    return None if good is report else good
