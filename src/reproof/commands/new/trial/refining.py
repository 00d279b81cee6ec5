"""Improves a draft that has reproduced. Each change is kept only if the draft reproduces with it too."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace

from reproof.commands.new.reports.code.printing import framed_text, printing_its_error
from reproof.commands.new.reports.failures.homes import Home, place_frames
from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.trial.candidates import with_any_patch_release
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.commands.new.trial.two_outputs import without_a_false_good_release
from reproof.guest.kinds.patterns import escape
from reproof.guest.kinds.signature import Signature
from reproof.guest.kinds.wrong_text import is_a_sentence
from reproof.guest.values.printed import occurrences, tokens_of
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import public
from reproof.repro.values import HOST

# Python's own words, which name nothing of the package.
_COMMON_MESSAGE = re.compile(r"\w+ index out of range|[\w ]*(?:division|modulo) by zero|'NoneType' object is not ")
_LONGEST_MESSAGE = 1000  # characters


def refined(runner: DraftRunner, tried: TriedDraft) -> TriedDraft:
    changes: list[Callable[[TriedDraft], BugReport | None]] = [
        _without_the_reporters_platform,
        functools.partial(_without_the_patch_release, runner.flags),
        _with_the_package_that_raised,
        _with_the_release_that_ran,
        _with_the_message_as_the_bug,
        _with_the_wished_words_as_right,
        _with_the_place_of_a_common_error,
        functools.partial(without_a_false_good_release, runner),
    ]
    for change in changes:
        if changed := change(tried):
            again = runner.run(changed)
            tried = again if again.has_reproduced else tried
    return tried


def _without_the_reporters_platform(tried: TriedDraft) -> BugReport | None:
    """The bug showed here, so it does not need another platform."""
    report = tried.report
    if report.platform in (None, HOST) or report.needs_platform is False or tried.result.platform != HOST:
        return None
    note = f"it was reported on {report.platform}, and shows on {HOST} too"
    return replace(report, needs_platform=False).with_notes(Topic.PLATFORM, note)


def _without_the_patch_release(flags: Overrides, tried: TriedDraft) -> BugReport | None:
    """A header with one Python X.Y.Z holds every search to it, and the newest releases have no wheel for an old one."""
    return with_any_patch_release(tried.report, flags, "the bug showed without that pin")


def _with_the_package_that_raised(tried: TriedDraft) -> BugReport | None:
    """For a report that has no traceback to tell which of its packages has the bug. Of those, the code called this."""
    report = tried.report
    if report.package:
        return None
    name_by_module = {dependency.module: dependency.name for dependency in report.dependencies}
    for placed in place_frames(tried.result.judgement.frames, lambda module: False):
        if placed.module in name_by_module:
            return replace(report, package=name_by_module[placed.module])
    return None


def _with_the_release_that_ran(tried: TriedDraft) -> BugReport | None:
    """Without a pin, the repro would lose its failing side as soon as a fix is released."""
    report = tried.report
    dependency = report.own_dependency
    if dependency is None or dependency.version or dependency.is_the_users:
        return None
    flags = tried.result.overrides
    version = tried.result.packages.get(dependency.name)
    if version is None or flags.interpreter or flags.checkout:
        return None
    note = f"found no failing version of {dependency.name} in the report, and the bug showed with {version}"
    return report.with_pin(dependency.name, public(version)).without_notes_on(Topic.PINS).with_notes(Topic.PINS, note)


def _with_the_place_of_a_common_error(tried: TriedDraft) -> BugReport | None:
    """Any bug can end in "list index out of range". The function that raised it tells this one from the others."""
    report = tried.report
    judgement = tried.result.judgement
    signature = judgement.signature
    if signature is None or signature.names_a_place or report.has_the_users_signature or judgement.raised is None:
        return None
    if not _COMMON_MESSAGE.match(judgement.raised.message) or not judgement.frames:
        return None
    innermost = place_frames(judgement.frames, lambda module: False)[-1]
    if innermost.home is not Home.INSTALLED or not innermost.frame.path.endswith(".py"):
        return None
    file = innermost.frame.path.rpartition("/")[2]
    return replace(report, signatures=(signature._replace(where=escape(f"{file}:{innermost.frame.function}:")),))


def _with_the_message_as_the_bug(tried: TriedDraft) -> BugReport | None:
    """Where only an error's words are wrong, the fixed release raises too. `raises` would call that `different`."""
    report = tried.report
    raised = tried.result.judgement.raised
    if raised is None or not report.blames_the_message or report.has_the_users_signature:
        return None
    built_in = (name.removeprefix("builtins.") for name in raised.types if name.startswith("builtins."))
    class_name = next(built_in, "Exception")  # the package's own class would need an import
    message = " ".join(raised.message.split())
    if not is_a_sentence(message) or len(message) > _LONGEST_MESSAGE or report.secrets.spots_in(message):
        return None
    source = printing_its_error(report.program.source, class_name)
    if source is None:
        return None
    note = "the report blames the error's message, so the repro prints that: add the right one as instead"
    signature = Signature(prints=framed_text(message))  # a fix may only add a hint to the message
    report = replace(report, program=replace(report.program, source=source), signatures=(signature,))
    return report.without_notes_on(Topic.SIGNATURE).with_notes(Topic.SIGNATURE, note)


def _with_the_wished_words_as_right(tried: TriedDraft) -> BugReport | None:
    """A release that lacks the API raises AttributeError too. For such a class, only the right words show a fix."""
    report = _with_the_message_as_the_bug(tried)
    if report is None or not tokens_of(report.wished_words):
        return None
    signature = report.signatures[0]._replace(instead=report.wished_words)
    if any(occurrences(report.wished_words, tokens_of(str(signature.prints)))):
        return None
    note = "the report blames the error's message, so the repro prints that: check that instead has the right words"
    return replace(report, signatures=(signature,)).without_notes_on(Topic.SIGNATURE).with_notes(Topic.SIGNATURE, note)
