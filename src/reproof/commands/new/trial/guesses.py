"""Tells a bug from what the reporter's code would do anyway. In each doubt, a release that passes settles it."""

import itertools
import re
from dataclasses import replace

from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.trial.lacks import lack_behind
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.commands.new.trial.searching import ReleaseSearch
from reproof.guest.kinds.signature import hang_limit
from reproof.protocol.failure import Frame, Raised

# What Python itself raises for a misspelt name, a wrong call or a wrong index.
_OF_A_SLIP = {"builtins.AttributeError", "builtins.TypeError", "builtins.LookupError", "builtins.ZeroDivisionError"}
_FORWARDED_ARGUMENTS = re.compile(r"\*args\b|\*\*kw")


def without_a_baseless_guess(runner: DraftRunner, reproduced: TriedDraft, as_read: BugReport) -> TriedDraft:
    """The same try, or one of a draft that has lost its signature. The user's own signature is never doubted."""
    report = reproduced.report
    if report.has_the_users_signature:
        return reproduced
    if lack := _lack_that_explains_it(runner, reproduced):
        note = f"the run has no {lack}, which alone gives the report's symptom, and no release was seen to pass"
        report = replace(report, signatures=(), explained_by_lack_of=lack)
    elif _may_only_be_slow(runner, reproduced):
        note = "no release was seen to finish, so the code may only be slow or endless: if it does hang, add hang"
        report = replace(report, signatures=(), timeout=hang_limit(report.signatures))
    elif _may_be_a_mistake(runner, reproduced):
        note = "the report shows no error, and no release was seen to pass, so this may be a mistake in the code"
        report = replace(report, signatures=as_read.signatures, has_a_guessed_signature=False)
    else:
        return reproduced
    return runner.run(report.without_notes_on(Topic.SIGNATURE).with_notes(Topic.SIGNATURE, note))


def _lack_that_explains_it(runner: DraftRunner, tried: TriedDraft) -> str | None:
    lack = lack_behind(tried)
    return None if lack is None or ReleaseSearch(runner).finds_a_pass(tried) else lack


def _may_only_be_slow(runner: DraftRunner, tried: TriedDraft) -> bool:
    """The limit is our own. A training run or a server passes it on every release."""
    if not hang_limit(tried.report.signatures):
        return False
    return ReleaseSearch(runner).finds_a_pass(tried) is False


def _may_be_a_mistake(runner: DraftRunner, tried: TriedDraft) -> bool:
    """A typing mistake, a placeholder or a wrong input fails on every release. None of them kills Python."""
    report = tried.report
    raised = tried.result.judgement.raised
    if raised is None or not report.has_a_guessed_signature or report.blames_the_message:
        return False
    finds_a_pass = ReleaseSearch(runner).finds_a_pass(tried)
    if finds_a_pass is None:
        return _is_a_slip(raised, tried.result.repro.path.name)
    return not finds_a_pass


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
