"""Takes a run's own exception for the signature, where it is the one that the report speaks of."""

import difflib
import re
from dataclasses import replace

from reproof.commands.new.reports.report import BugReport, Topic
from reproof.commands.new.reports.symptoms import FAILED_ASSERT
from reproof.commands.new.trial.mending import is_of_an_incomplete_paste
from reproof.commands.new.trial.runner import DraftRunner, TriedDraft
from reproof.guest.kinds.patterns import escape
from reproof.guest.kinds.signature import Signature
from reproof.protocol.failure import Failure, Raised
from reproof.repro.redaction.signatures import hide_in_signature

_LEAST_LIKENESS = 0.7  # of two messages, for one to be the other in another release's words
_WORD = re.compile(r"\w+")
_QUOTED_NAME = re.compile(r"""['"`](\w+)['"`]""")
_LEARNED = "the signature is the exception that the run raised: check that it is the report's"


def with_a_learned_signature(runner: DraftRunner, tried: TriedDraft) -> TriedDraft:
    """A learned signature counts only once it has matched another run. Otherwise the try stays as it is."""
    if signature := signature_to_learn(tried):
        return _if_it_matches_again(runner, tried, signature)
    if signature := signature_in_another_class(tried):
        return _if_it_matches_again(runner, tried, *tried.report.signatures, signature)
    return tried


def without_its_place(runner: DraftRunner, tried: TriedDraft) -> TriedDraft:
    """Learns only that this release raises the stated class and message from another function."""
    signature = signature_to_learn(tried)
    if signature and signature in map(Signature.anywhere, tried.report.signatures):
        return _if_it_matches_again(runner, tried, signature)
    return tried


def _if_it_matches_again(runner: DraftRunner, tried: TriedDraft, *signatures: Signature) -> TriedDraft:
    report = tried.report.without_notes_on(Topic.SIGNATURE).with_notes(Topic.SIGNATURE, _LEARNED)
    is_guessed = not tried.has_reproduced and _says_only_that_it_fails(report)
    again = runner.run(replace(report, signatures=signatures, has_a_guessed_signature=is_guessed))
    return again if again.has_reproduced else tried


def _says_only_that_it_fails(report: BugReport) -> bool:
    """An `assert` in the code is only our guess at how it fails."""
    return report.signatures[:1] in ((), (FAILED_ASSERT,))


def signature_to_learn(tried: TriedDraft) -> Signature | None:
    report = tried.report
    judgement = tried.result.judgement
    offered = tried.result.offered
    if report.has_the_users_signature or offered is None or judgement.failure is None:
        return None
    offered = hide_in_signature(offered, report.secrets)  # the run knows only those that the code gives away
    stated = report.signatures[0] if report.signatures else None
    if tried.has_reproduced:
        return offered if _narrows(offered, stated, judgement.raised) else None
    if stated is None or _says_only_that_it_fails(report):
        return offered if _may_be_any_failure(report, judgement.failure) else None
    if stated.names_a_message and any(map(stated.anywhere().matches, judgement.failure.chain)):
        return stated.anywhere()  # this release raises it from another function
    if judgement.raised and _is_reworded(judgement.raised, stated, report):
        return offered
    return None


def signature_in_another_class(tried: TriedDraft) -> Signature | None:
    """For a run that has the report's own failure, but ends with an exception of another class."""
    raised = tried.raised
    if tried.has_reproduced or tried.report.has_the_users_signature or raised is None:
        return None
    for stated in tried.report.signatures:
        if signature := _quoting(stated, raised) or _from_the_same_raise(stated, raised):
            return signature
    return None


def _quoting(stated: Signature, raised: Raised) -> Signature | None:
    """A reporter pastes the last line of a traceback, which may be one that a longer message quotes."""
    _, is_quoted, quotation = raised.message.partition(f"{stated.raises}: ")
    if is_quoted and stated.match and re.search(stated.match, quotation):
        return Signature(raises=raised.name, match=stated.match)
    return None


def _from_the_same_raise(stated: Signature, raised: Raised) -> Signature | None:
    """Python raises SystemError there if compiled code has left an error pending, as some builds of LAPACK do."""
    frame = stated.frame_in(raised.frames[-1:])
    statement = f"raise {stated.raises}("
    if not (stated.where and stated.match and frame and frame.source.startswith(statement)):
        return None
    if not re.search(stated.match, frame.source):
        return None
    file = frame.path.rpartition("/")[2]
    return Signature(raises=raised.name, where=escape(f"{file}:{frame.function}: {statement}"))


def _only_its_class(signature: Signature) -> Signature:
    return signature.anywhere().with_any_message()


def _narrows(offered: Signature, stated: Signature | None, raised: Raised | None) -> bool:
    """Whether the report names only a class, and the run gives the message for it."""
    if raised is None or "builtins.Warning" in raised.types:
        return False
    return stated == _only_its_class(offered)


def _may_be_any_failure(report: BugReport, failure: Failure) -> bool:
    """For a report that says that its code fails, but not how."""
    if failure.raised and is_of_an_incomplete_paste(failure.raised):
        return False
    return report.says_it_raises and not report.program.is_control


def _is_reworded(raised: Raised, stated: Signature, report: BugReport) -> bool:
    """Whether it has the stated class, and either the stated place or a like message.

    Releases reword a message, but it still names the same key or attribute. A traceback of the reporter's real data
    may name one that their small example does not have.
    """
    if not _only_its_class(stated).matches(raised):
        return False
    lost_names = _names_in(report.stated_message) - set(_WORD.findall(raised.message))
    if stated.names_a_place and stated.with_any_message().matches(raised):
        return lost_names.isdisjoint(_WORD.findall(report.program.source))
    likeness = difflib.SequenceMatcher(None, report.stated_message, raised.message.strip()[:160]).ratio()
    return likeness >= _LEAST_LIKENESS and not lost_names


def _names_in(message: str) -> set[str]:
    """What it quotes, or its only word."""
    return {message} if _WORD.fullmatch(message) else set(_QUOTED_NAME.findall(message))
