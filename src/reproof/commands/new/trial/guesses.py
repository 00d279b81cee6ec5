"""Tells a bug from a mistake in the reporter's code, where the report only says that the code fails."""

import itertools
import re
from dataclasses import replace

from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.commands.new.trial.searching import ReleaseSearch
from reproof.protocol.failure import Frame, Raised

# What Python itself raises for a misspelt name, a wrong call or a wrong index.
_OF_A_SLIP = {"builtins.AttributeError", "builtins.TypeError", "builtins.LookupError", "builtins.ZeroDivisionError"}
_FORWARDED_ARGUMENTS = re.compile(r"\*args\b|\*\*kw")


def without_a_baseless_guess(runner: DraftRunner, reproduced: TriedDraft, as_read: BugReport) -> TriedDraft:
    if _is_the_packages_fault(runner, reproduced):
        return reproduced
    note = "the report shows no error, and no release was seen to pass, so this may be a mistake in the code"
    report = replace(reproduced.report, signatures=as_read.signatures, has_a_guessed_signature=False)
    return runner.run(report.without_notes_on(Topic.SIGNATURE).with_notes(Topic.SIGNATURE, note))


def _is_the_packages_fault(runner: DraftRunner, tried: TriedDraft) -> bool:
    """A typing mistake, a placeholder or a wrong input fails on every release. None of them kills Python."""
    report = tried.report
    raised = tried.result.judgement.raised
    if raised is None or not report.has_a_guessed_signature or report.blames_the_message:
        return True
    finds_a_pass = ReleaseSearch(runner).finds_a_pass(tried)
    if finds_a_pass is None:
        return not _is_a_slip(raised, tried.result.repro.path.name)
    return finds_a_pass


def _is_a_slip(raised: Raised, script: str) -> bool:
    """Whether no package had begun its work when the script's line failed."""
    if _OF_A_SLIP.isdisjoint(raised.types):
        return False
    innermost_first = reversed(raised.frames)
    below_the_script = itertools.takewhile(lambda frame: not frame.path.endswith(f"/{script}"), innermost_first)
    return all(map(_only_passes_on, below_the_script))


def _only_passes_on(frame: Frame) -> bool:
    """A decorator's wrapper does, and so does a hook for unknown names."""
    return frame.is_runner or frame.looks_up_a_name or bool(_FORWARDED_ARGUMENTS.search(frame.source))
