"""`prints`, with `instead`: the output has the wrong text."""

import re
from typing import TYPE_CHECKING, Any, Optional

from reproof.guest.kinds.drift import first_changed_value
from reproof.guest.kinds.keys import HeaderError, read_text
from reproof.guest.kinds.kind import Conclusion, Key, Kind, Runs, WrongValue
from reproof.protocol.failure import Raised
from reproof.protocol.job import Job

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature

_WORD = re.compile(r"[\u4e00-\u9fff]{2}|[^\W\d\u4e00-\u9fff]{2,}")  # Chinese has no spaces between its words
_FEWEST_WORDS = 3  # of a text that no exception's message has by chance


def is_a_sentence(text: str) -> bool:
    return len(_WORD.findall(text)) >= _FEWEST_WORDS


def _is_a_rewording(message: str, wrong: str) -> bool:
    """Any error may quote a short text such as `4`. One that keeps most of the wrong text's words is about this bug."""
    words = set(_WORD.findall(wrong))
    kept = words.intersection(_WORD.findall(message))
    return len(kept) >= _FEWEST_WORDS and len(kept) > len(words) / 2


def _read_text(value: Any, key: str) -> str:
    from reproof.guest.values.printed import tokens_of

    if not tokens_of(read_text(value, key)):
        raise HeaderError(f"{key}: has only commas and quotes, which do not count; give a word or a number")
    return str(value)


class WrongText(Kind):
    keys = (
        Key("prints", "TEXT", "the output has this wrong text, read as values", _read_text),
        Key("instead", "TEXT", "the right text; a third one is `different`", _read_text),
    )
    own_process = True
    concludes = True
    reads_output = True
    has_wrong_value = True
    matches_mistakes = True

    def watch(self, signature: "Optional[Signature]", job: Job) -> None:
        if signature and not job.extras.only_time:
            from reproof.guest.values.recording.journal import journal_for

            journal_for(job)

    def conclude(self, signature: "Signature", runs: Runs) -> Conclusion:
        from reproof.guest.values.printout import Printout

        printout = Printout(runs.own.passages)
        sighting = printout.find_wrong(str(signature.prints), signature.instead)
        if sighting:
            return Conclusion(bug=f"printed {signature.prints}", place=sighting.place, shown=sighting.shown)
        if runs.own.is_cut:
            return Conclusion(doubt="the output is too long to be read whole; print less")
        if printout.is_empty:
            return Conclusion(doubt="it printed nothing")
        shown = printout.shown_at(runs.failed_at)
        if signature.instead and printout.has_right(signature.instead, runs.failed_at, runs.shown_when_failing):
            return Conclusion(shown=shown)
        if not shown and not runs.failed_at:
            return Conclusion(doubt="it printed nothing that came from the package")
        if not shown and signature.instead:
            return Conclusion(doubt=f"line {runs.failed_at[-1].line}, which prints the wrong text, printed nothing")
        if signature.instead:
            return Conclusion(other=f"printed neither the wrong text nor the right one, but: {shown}", shown=shown)
        if runs.is_pinned:
            return Conclusion(other=f"printed something else on the release that is to have the bug: {shown}")
        note = f"no right value was declared with `instead`; it now prints: {shown or 'nothing there'}"
        return Conclusion(notes=(note,), shown=shown, is_unconfirmed=True)

    def is_a_result(self, signature: "Signature", raised: Raised) -> bool:
        """For a bug in an error's words, or a missing error. Without `instead`, a missing API could pass for a fix."""
        from reproof.guest.values.printed import occurrences, tokens_of

        wrong = str(signature.prints).strip("[] ")  # the script may print brackets around the message
        right = signature.instead
        if not right:
            return False
        message = tokens_of(raised.message)
        has_the_right_text = any(occurrences(right, message))
        if is_a_sentence(wrong) and any(occurrences(wrong, message)):
            return True
        return has_the_right_text and (is_a_sentence(right) or _is_a_rewording(raised.message, wrong))

    def first_wrong_value(self, signature: "Signature", runs: Runs, good: str) -> Optional[WrongValue]:
        return first_changed_value(signature, runs, good)
